/*
 * The program's own descriptors on regular files. Each is a hold in the ledger, and a writable
 * one waits for earlier commits at its first write. These keep errno, and accept any number.
 */
#pragma once

#include "common/base.h"

#include <stdatomic.h>

/* A descriptor from here up keeps its hold for good, and waits when it is opened. */
#define CFIO_DESCRIPTOR_LIMIT 65536

/* Whether each descriptor has yet to wait for its first write. */
extern _Atomic bool cfio_descriptor_unwritten[CFIO_DESCRIPTOR_LIMIT];

/* Notes the descriptors that are open already. */
void cfio_descriptor_start(void);

/* After an open with these flags. `mark` is from cfio_order_mark, taken before it. */
void cfio_descriptor_opened(int fd, int flags, uint64_t mark);

/* After `copy` has become a duplicate of `fd`. */
void cfio_descriptor_copied(int fd, int copy);

/*
 * A close takes two steps. Forget the number before it, since another thread may then reuse it;
 * release what that returns after it, once stdio has written its buffer.
 */
uint64_t cfio_descriptor_forget(int fd);
void cfio_descriptor_release(uint64_t held);

/* Before a write that may wait however often it is made, as a truncation does. */
void cfio_descriptor_before_change(int fd);

void cfio_descriptor_first_write(int fd);

static inline void cfio_descriptor_before_write(int fd)
{
    /* Pairs with the store in cfio_descriptor_first_write. */
    if ((unsigned)fd < CFIO_DESCRIPTOR_LIMIT &&
        atomic_load_explicit(&cfio_descriptor_unwritten[fd], memory_order_acquire))
        cfio_descriptor_first_write(fd);
}
