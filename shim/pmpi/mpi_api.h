/* Include this instead of <mpi.h>: it keeps the library free of load-time references to MPI. */
#pragma once

#include "common/real.h"

#include <mpi.h>

#ifdef OPEN_MPI
/* Open MPI's predefined handles are the addresses of variables. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)CFIO_REAL_CACHED(cfio_real_variable, #global))
#endif
