/* The calls on a replayed dataset that move no data. */
#pragma once

#include "shim/netcdf/dataset.h"

/* A definition, a change of mode or a sync. */
int cfio_nc_change(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call);

int cfio_nc_inquire(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call);
