/* The one copy, from the program's memory into staging. */
#pragma once

#include "common/base.h"

/*
 * memcpy for bytes that this core will not read again: long stretches bypass the cache.
 * Such stores are weakly ordered until cfio_copy_fence, which publishing a piece calls.
 */
void cfio_copy(void *to, const void *from, size_t bytes);

/* The same for `count` values of `width` bytes (1, 2, 4 or 8), reversing the bytes of each. */
void cfio_copy_swapped(void *to, const void *from, size_t count, size_t width);

/* The same for doubles that become floats, as by a cast, with their bytes reversed. */
void cfio_copy_narrowed(void *to, const void *from, size_t count);

void cfio_copy_fence(void);

/* Set around copies whose bytes this thread is about to read. */
extern CFIO_THREAD_LOCAL bool cfio_copy_is_for_cache;
