/* Starting to replay a dataset. */
#pragma once

#include "common/netcdf/library.h"

#define CFIO_NC_FORMAT_FLAGS (NC_64BIT_OFFSET | NC_64BIT_DATA | NC_NETCDF4 | NC_CLASSIC_MODEL)

/* A reason for stepping aside. */
extern const char CFIO_NC_REFUSED[];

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

/* On a client: replays the dataset, or leaves it to the real library. */
int cfio_nc_open(const struct cfio_nc_opening *opening);

/* What the library makes of the mode of an open, once it has seen the file's format. */
int cfio_nc_mode_after_open(int mode, int format);

/* False for what the library takes as a URL, or rewrites as a Windows path. */
bool cfio_nc_is_plain_path(const char *path);
