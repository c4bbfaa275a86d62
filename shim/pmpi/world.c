#include "shim/pmpi/world.h"

#include "common/log.h"

struct cfio_world cfio_world;

void cfio_mpi_check(int error, const char *function)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;

    if (error == MPI_SUCCESS)
        return;
    CFIO_REAL(PMPI_Error_string)(error, text, &length);
    cfio_fatal("%s failed: %s", function, text);
}

void cfio_world_start(MPI_Comm clients)
{
    CFIO_MPI(PMPI_Comm_set_name, clients, "MPI_COMM_WORLD");
    cfio_world = (struct cfio_world){.outer = MPI_COMM_WORLD, .inner = clients};
}

int cfio_world_end(void)
{
    MPI_Comm clients = cfio_world.inner;
    int error = CFIO_REAL(PMPI_Comm_free)(&clients);

    cfio_world = (struct cfio_world){0};
    return error;
}
