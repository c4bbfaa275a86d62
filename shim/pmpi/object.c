#include "shim/pmpi/object.h"

#include "common/log.h"
#include "common/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

bool cfio_object_is_same(const void *first, const void *second)
{
    Dl_info one, other;

    return dladdr(first, &one) && dladdr(second, &other) && one.dli_fbase == other.dli_fbase;
}

bool cfio_object_is_mpi(const void *address)
{
    Dl_info object;

    /* No profiler has a reason to define this name. */
    return cfio_object_is_same(address, CFIO_REAL_CACHED(cfio_real_require, "PMPI_Get_version")) ||
           (dladdr(address, &object) && strstr(object.dli_fname, "/mca_"));
}

void *cfio_object_own_symbol(const char *name)
{
    static char anchor;
    int saved_errno = errno;
    Dl_info self;
    void *shim = dladdr(&anchor, &self) ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = shim ? dlsym(shim, name) : NULL;

    if (!found)
        cfio_fatal("cannot find the shim's own %s: %s", name, dlerror());
    dlclose(shim);
    errno = saved_errno;
    return found;
}
