/*
 * A parallel HDF5 that starts while MPI is running hooks itself to MPI_Finalize, and there closes
 * all of its files. A server's files must outlive that call, since a client may close its dataset
 * later, and a server's threads must make no MPI call. So its HDF5 is told that MPI is not there.
 */
#include "common/job.h"
#include "shim/pmpi/mpi_api.h"

CFIO_EXPORT int MPI_Initialized(int *flag)
{
    if (cfio_job.server < 0)
        return CFIO_REAL(MPI_Initialized)(flag);
    *flag = 0;
    return MPI_SUCCESS;
}
