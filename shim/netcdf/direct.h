/* Datasets that the real library handles. We only count what is written to them. */
#pragma once

#include "shim/netcdf/open.h"

/* The real create or open, and nothing else. */
int cfio_nc_open_real(const struct cfio_nc_opening *opening);

/* The same on a client, where the libc guard orders it and the report gives `why`. */
int cfio_nc_open_direct(const struct cfio_nc_opening *opening, const char *why);
