/* Include this instead of <mpi.h>: it keeps the library free of load-time references to MPI. */
#pragma once

#include "common/real.h"

/* Open MPI still exports the functions that MPI 3 removed, and its Fortran layer calls them. */
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0
/* Deprecated functions need wrappers too. */
#define OMPI_WANT_MPI_INTERFACE_WARNING 0

#include <mpi.h>

#ifdef OPEN_MPI
#define CFIO_IS_OPEN_MPI 1
#include <mpi-ext.h> /* more functions that take a communicator */
/* Open MPI's predefined handles are the addresses of variables. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)CFIO_REAL_CACHED(cfio_real_variable, #global))
#else
#define CFIO_IS_OPEN_MPI 0
#endif
