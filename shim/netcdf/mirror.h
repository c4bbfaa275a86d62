/* The shadow of an existing file. */
#pragma once

#include "shim/netcdf/dataset.h"

/*
 * Gives an empty shadow the metadata of `source`, with the same ids, and leaves define mode. It
 * fails for what the library cannot define again. A remote dataset can be its own source.
 */
int cfio_nc_mirror(struct cfio_nc_dataset *dataset, struct cfio_nc_target source);
