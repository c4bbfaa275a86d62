#include "shim/pmpi/file_caller.h"

#include "common/base.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>

#define MAX_FRAMES 64
#define CACHE_WAYS 8

enum {
    IN_NETCDF_OPEN = 1,
    IN_HDF5 = 2,
    IN_HDF5_FLUSH = 4,
    FLAG_VALUES = 8,
};

static unsigned classify(const void *return_address)
{
    static const struct {
        const char *prefix;
        unsigned flag;
    } names[] = {
        {"nc_create_par", IN_NETCDF_OPEN},
        {"nc_open_par", IN_NETCDF_OPEN},
        {"H5", IN_HDF5},
        {"H5Fflush", IN_HDF5_FLUSH},
    };
    Dl_info symbol;
    unsigned flags = 0;

    if (!dladdr(return_address, &symbol) || !symbol.dli_sname)
        return 0;
    for (size_t i = 0; i < CFIO_COUNT(names); i++)
        if (strncmp(symbol.dli_sname, names[i].prefix, strlen(names[i].prefix)) == 0)
            flags |= names[i].flag;
    return flags;
}

/* dladdr walks a whole symbol table, and every open comes from the same few places. */
static unsigned classify_cached(const void *return_address)
{
    static _Atomic uintptr_t
        cache[1021 + CACHE_WAYS]; /* an address times FLAG_VALUES, plus flags */
    uintptr_t address = (uintptr_t)return_address;
    _Atomic uintptr_t *slot = &cache[address % (CFIO_COUNT(cache) - CACHE_WAYS)];
    uintptr_t entry = *slot;

    /* Two frames of one stack that shared a slot would put each other out for ever. */
    for (int way = 0; way < CACHE_WAYS && entry && entry / FLAG_VALUES != address; way++)
        entry = *++slot;
    if (entry / FLAG_VALUES != address)
        *slot = entry = address * FLAG_VALUES + classify(return_address);
    return entry % FLAG_VALUES;
}

static unsigned classify_stack(void)
{
    void *frames[MAX_FRAMES];
    unsigned flags = 0;

    for (int i = backtrace(frames, MAX_FRAMES); i-- > 0;)
        flags |= classify_cached(frames[i]);
    return flags;
}

bool cfio_file_caller_opens_netcdf(void)
{
    return classify_stack() & IN_NETCDF_OPEN;
}

bool cfio_file_caller_is_hdf5_housekeeping(void)
{
    return (classify_stack() & (IN_HDF5 | IN_HDF5_FLUSH)) == IN_HDF5;
}
