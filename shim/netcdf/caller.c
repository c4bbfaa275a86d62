#include "shim/netcdf/caller.h"

#include "common/log.h"
#include "common/real.h"
#include "common/thread.h"

#include <dlfcn.h>
#include <link.h>

/* A function that every release has and that we do not wrap. */
#define LANDMARK "nc_inq_libvers"

static struct link_map *object_at(const void *address)
{
    struct link_map *object;
    Dl_info info;

    return address && dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

/* The library that the caller was linked with, if the caller is itself a shared object. */
static struct link_map *linked_with(const void *caller)
{
    const struct link_map *object = object_at(caller);
    void *handle =
        object && object->l_name[0] ? dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;

    if (!handle)
        return NULL;
    struct link_map *library = object_at(dlsym(handle, LANDMARK));
    dlclose(handle);
    return library;
}

static bool has_symbol_versions(const struct link_map *object)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_VERDEF)
            return true;
    return false;
}

/*
 * The loader binds a caller to the first global library, unless symbol versions tell the two
 * apart, as they do Debian's MPI builds. Python's modules find theirs only through their links.
 */
static const struct cfio_nc_library *find_library(const void *caller)
{
    const struct link_map *global = object_at(dlsym(RTLD_NEXT, LANDMARK));
    const struct link_map *chosen = linked_with(caller);

    if (!chosen || (global && !(has_symbol_versions(global) && has_symbol_versions(chosen))))
        chosen = object_at(cfio_real_require(LANDMARK));
    const struct cfio_nc_library *library = chosen ? cfio_nc_library_load(chosen->l_name) : NULL;

    if (!library || !library->create || !library->open)
        cfio_fatal("cannot find the program's NetCDF library; run it without cfioshim");
    return library;
}

const struct cfio_nc_library *cfio_nc_caller_library(void *caller)
{
    /* The search reads symbol tables, and a program has few places that create or open. */
    static _Thread_local struct {
        const void *caller;
        const struct cfio_nc_library *library;
    } known[16];
    static _Thread_local size_t found;

    for (size_t i = 0; i < CFIO_COUNT(known); i++)
        if (known[i].caller == caller)
            return known[i].library;
    size_t next = found++ % CFIO_COUNT(known);

    cfio_thread_inside++;
    known[next].library = find_library(caller);
    known[next].caller = caller;
    cfio_thread_inside--;
    return known[next].library;
}
