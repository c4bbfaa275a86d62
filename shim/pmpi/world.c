#include "shim/pmpi/world.h"

#include "common/log.h"

struct cfio_world cfio_world;

MPI_Fint cfio_world_unmap_fortran(MPI_Fint comm)
{
#ifdef OPEN_MPI
    if (cfio_world_is_carved() && comm == CFIO_REAL(PMPI_Comm_c2f)(cfio_world.inner))
        return CFIO_REAL(PMPI_Comm_c2f)(cfio_world.outer);
    return comm;
#else
    return cfio_world_unmap(comm);
#endif
}

void cfio_mpi_check(int error, const char *function)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;

    if (error == MPI_SUCCESS)
        return;
    CFIO_REAL(PMPI_Error_string)(error, text, &length);
    cfio_fatal("%s failed: %s", function, text);
}
