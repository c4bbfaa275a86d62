/* One libnetcdf, found at run time. A process may have several. */
#pragma once

#include "common/netcdf/call.h"

#include <netcdf_mem.h>
#include <sys/types.h>

/*
 * The library's `struct NC`, its record of an open dataset. It is the same in every release that
 * has our NC_DISPATCH_VERSION, since the authors of user-defined formats depend on it.
 */
struct cfio_nc_handle {
    int ncid;
    int inner_ncid;
    const NC_Dispatch *table;
    void *state;
    char *path;
    int mode;
};

struct cfio_nc_library {
    /* The most general create and open. All the others are these with defaults. */
    __typeof__(&nc__create_mp) create;
    __typeof__(&nc__open_mp) open;
    __typeof__(&nc_open_mem) open_memory;
    __typeof__(&nc_close) close;
    __typeof__(&nc_abort) abort;
    __typeof__(&nc_set_default_format) set_default_format;
    int (*find_handle)(int ncid, struct cfio_nc_handle **handle);
    int (*move_handle)(struct cfio_nc_handle *handle, int slot);

    /* Only a library with NetCDF-4 has these. */
    __typeof__(&nc_get_chunk_cache) get_chunk_cache;
    __typeof__(&nc_set_chunk_cache) set_chunk_cache;
    __typeof__(&nc_get_alignment) get_alignment;
    __typeof__(&nc_set_alignment) set_alignment;
    int (*count_plugin_paths)(unsigned *count);
    ssize_t (*get_plugin_path)(unsigned index, char *path, size_t room);
    int (*add_plugin_path)(const char *path);

    bool can_replay_classic, can_replay_netcdf4;
    void *object; /* from dlopen */
    char *path;   /* absolute */
    struct cfio_nc_library *next;
};

/* Loads the library if need be. Returns null if that fails. The result lasts for ever. */
const struct cfio_nc_library *cfio_nc_library_load(const char *path);

/* The handle of an open dataset, or null if its layout is not the one that we were built for. */
struct cfio_nc_handle *cfio_nc_library_handle(const struct cfio_nc_library *library, int ncid);

/* Where HDF5 looks for filters, each directory followed by a colon. Free it. May be null. */
char *cfio_nc_library_plugin_paths(const struct cfio_nc_library *library);

/* Adds those directories of such a list that HDF5 does not know yet. */
int cfio_nc_library_add_plugin_paths(const struct cfio_nc_library *library, const char *paths);
