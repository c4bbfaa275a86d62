/*
 * How the guard stands in for a libc function.
 *
 * The wrappers run in every process that inherits the preload, before constructors and in signal
 * handlers. Until the client is on they only load a flag and call the real function.
 */
#pragma once

#include "common/base.h"

#include <stdatomic.h>

/* The next definition of `name`, stored in `*cache`. If there is none, the process ends. */
void *cfio_libc_require(void *_Atomic *cache, const char *name);

/* The same, except that a name that this libc lacks is left for a caller to find out. */
void cfio_libc_prefetch(void *_Atomic *cache, const char *name);

/*
 * Starts the definition of a wrapper, whose body may call CFIO_LIBC_NEXT(name).
 *
 * Its C name is wrap_NAME, because libc's headers rename, inline or omit these functions
 * depending on the version and the build flags. The real one is looked up at load time, since
 * dlsym is not safe in a signal handler.
 */
#define CFIO_LIBC(type, name, parameters)                                                          \
    static void *_Atomic next_##name;                                                              \
    __attribute__((constructor)) static void prefetch_##name(void)                                 \
    {                                                                                              \
        cfio_libc_prefetch(&next_##name, #name);                                                   \
    }                                                                                              \
    CFIO_EXPORT type wrap_##name parameters __asm__(#name);                                        \
    type wrap_##name parameters

/* Racing threads store the same value, so the cache needs no order. */
#define CFIO_LIBC_NEXT(name)                                                                       \
    ((__typeof__(&wrap_##name))(atomic_load_explicit(&next_##name, memory_order_relaxed)           \
                                    ?: cfio_libc_require(&next_##name, #name)))

/* A whole wrapper: `before`, the real call, then `after`, which may use its `result`. */
// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own
#define CFIO_LIBC_AROUND(type, name, parameters, arguments, before, after)                         \
    CFIO_LIBC(type, name, parameters)                                                              \
    {                                                                                              \
        before;                                                                                    \
        type result = CFIO_LIBC_NEXT(name) arguments;                                              \
        after;                                                                                     \
        return result;                                                                             \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define CFIO_LIBC_BEFORE(type, name, parameters, arguments, before)                                \
    CFIO_LIBC_AROUND(type, name, parameters, arguments, before, (void)0)

/* On a 64-bit system the names that end in 64 are the same functions, and take the same types. */
_Static_assert(sizeof(long) == 8, "the guard needs a 64-bit system");
