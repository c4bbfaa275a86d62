#include "shim/guard/libc.h"

#include "common/real.h"

#include <dlfcn.h>
#include <errno.h>

void *cfio_libc_require(void *_Atomic *cache, const char *name)
{
    void *found = cfio_real_require(name);

    atomic_store_explicit(cache, found, memory_order_relaxed);
    return found;
}

/* Not cfio_real_find: its search opens libraries, whose constructors may not have run yet. */
void cfio_libc_prefetch(void *_Atomic *cache, const char *name)
{
    int saved_errno = errno;
    void *found = dlsym(RTLD_NEXT, name);

    if (!found)
        dlerror();
    atomic_store_explicit(cache, found, memory_order_relaxed);
    errno = saved_errno;
}
