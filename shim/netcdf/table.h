/* Our dispatch table, through which the library hands us every call on a replayed dataset. */
#pragma once

#include "common/netcdf/call.h"

/* `model` is NC_FORMATX_NC3 or NC_FORMATX_NC_HDF5: the library goes by it in other places too. */
const NC_Dispatch *cfio_nc_table(int model);
