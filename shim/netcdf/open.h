/* Starting to replay a dataset. */
#pragma once

#include "common/netcdf/library.h"

/* The arguments of the most general create or open. */
struct cfio_nc_opening {
    const struct cfio_nc_library *library;
    bool creates;
    const char *path;
    int mode;
    size_t initial_bytes;
    int base_pe;
    size_t *block_bytes;
    int *ncid;
};

/*
 * Returns null if the dataset is ours, with the outcome in `status`. Otherwise it has changed
 * nothing, and returns why the real library has to do the work.
 */
const char *cfio_nc_open(const struct cfio_nc_opening *opening, int *status);

/* False for what the library takes as a URL, or rewrites as a Windows path. */
bool cfio_nc_is_plain_path(const char *path);
