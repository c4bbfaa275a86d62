/* The real functions behind the wrappers, found on first use. The preload links only glibc. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

/*
 * The next definition of a function after the shim's own, also in a library that was opened
 * RTLD_LOCAL, or null. Keeps errno.
 */
void *cfio_real_find(const char *name);

/* The same, but a missing function ends the process with a message. */
void *cfio_real_require(const char *name);

/* The address of a variable as its library sees it, which may be a copy in the executable. */
void *cfio_real_variable(const char *name);

/* Racing threads store the same value, so the cache needs no order. */
#define CFIO_REAL_CACHED(lookup, name)                                                             \
    __extension__({                                                                                \
        static void *_Atomic cache_;                                                               \
        void *found_ = atomic_load_explicit(&cache_, memory_order_relaxed);                        \
        if (__builtin_expect(!found_, 0)) {                                                        \
            found_ = lookup(name);                                                                 \
            atomic_store_explicit(&cache_, found_, memory_order_relaxed);                          \
        }                                                                                          \
        found_;                                                                                    \
    })

/* CFIO_REAL(PMPI_Barrier)(comm) calls the real function, with its declared type. */
#define CFIO_REAL(name) ((__typeof__(&(name)))CFIO_REAL_CACHED(cfio_real_require, #name))
