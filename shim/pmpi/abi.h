/* Whether the program's MPI is one that this build can stand in front of. */
#pragma once

#include "shim/pmpi/mpi_api.h"

/* A symbol that the ABI's mpi.h refers to, and that no other ABI has. */
#if defined(OPEN_MPI)
#define CFIO_ABI_FAMILY    "Open MPI"
#define CFIO_ABI_SIGNATURE "ompi_mpi_comm_world"
#elif defined(MPICH_VERSION)
#define CFIO_ABI_FAMILY    "MPICH"
#define CFIO_ABI_SIGNATURE "MPIR_Dup_fn"
#else
#error "cfioshim needs an MPI with the ABI of MPICH or of Open MPI"
#endif

#define CFIO_ABI_REMEDY "build cfioshim with the program's MPI: make MPICC=/path/to/its/mpicc"

/* Ends the process with a message if it is not. Passes no handle to MPI, so it is always safe. */
void cfio_abi_check(void);
