/* Which of a process's NetCDF libraries a call was meant for. */
#pragma once

#include "common/netcdf/library.h"

/* `caller` is the return address of one of our wrappers. Without a library, the process ends. */
const struct cfio_nc_library *cfio_nc_caller_library(void *caller);
