/* An existing file, opened read-only by the client's library so that a shadow can copy it. */
#pragma once

#include "shim/netcdf/open.h"

struct cfio_nc_reader {
    const struct cfio_nc_library *library;
    struct cfio_nc_target file;
    int format;
    int mode;     /* as the library would report it after the program's own open */
    void *prefix; /* of the file, if the library reads that in its place */
};

/* Returns why the file cannot be replayed, or null. Call cfio_nc_reader_close in either case. */
const char *cfio_nc_reader_open(struct cfio_nc_reader *reader,
                                const struct cfio_nc_opening *opening, int descriptor);

void cfio_nc_reader_close(const struct cfio_nc_reader *reader);
