/* Datasets that the real library handles. We only count what is written to them. */
#pragma once

#include "shim/netcdf/open.h"
#include "shim/series.h"

/* The real create or open, and nothing else. */
int cfio_nc_open_real(const struct cfio_nc_opening *opening);

/*
 * The same on a client, where the libc guard orders it and the report gives `why`. With a series,
 * the calls that reach storage are timed for it.
 */
int cfio_nc_open_direct(const struct cfio_nc_opening *opening, const char *why,
                        struct cfio_series *series);

/* Whether nothing has that name. Waits for nothing. */
bool cfio_nc_is_missing(const char *path);
