/* The cases in which a shadow may not know what the real dataset does. */
#pragma once

#include "shim/netcdf/dataset.h"

/*
 * Looks at a change that the shadow has just made, with the outcome in `call->status`. Notes what
 * it puts in doubt for later calls, and returns whether this call's own outcome is in doubt.
 */
bool cfio_nc_doubt_change(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call);

/* Whether only the server can answer an inquiry. nc_inq_dim has rules of its own. */
bool cfio_nc_doubt_inquiry(const struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call);
