/*
 * What a shadow does differently from the real dataset, to be cheap.
 *
 * A classic shadow would fill and move its variables in memory, so each of its fixed dimensions
 * has length 1. A NetCDF-4 shadow stays in its first define mode for as long as nothing can tell.
 */
#pragma once

#include "shim/netcdf/dataset.h"

/* Makes a call that changes the dataset or its mode, and returns what the real one will. */
int cfio_nc_shadow_change(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call);

/* Follows a put, a get or a sync out of define mode, where the real dataset leaves by itself. */
void cfio_nc_shadow_leave_define(struct cfio_nc_dataset *dataset);

/* Whether the real close is sure to succeed, storage permitting. */
bool cfio_nc_shadow_can_close(struct cfio_nc_dataset *dataset);
