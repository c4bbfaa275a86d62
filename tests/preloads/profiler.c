/* A PMPI tool of the usual kind, like mpiP: it defines MPI_ names and calls the PMPI_ names. */
#include <mpi.h>
#include <stdio.h>

static int started, reductions, opens;

int MPI_Init(int *argc, char ***argv)
{
    int error = PMPI_Init(argc, argv);

    started = 1;
    return error;
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    reductions += comm == MPI_COMM_WORLD;
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_File_open(MPI_Comm comm, const char *path, int mode, MPI_Info info, MPI_File *file)
{
    opens += comm == MPI_COMM_WORLD;
    return PMPI_File_open(comm, path, mode, info, file);
}

int MPI_Finalize(void)
{
    int own[] = {started, reductions, opens}, all[3], rank;

    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Reduce(own, all, 3, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("profiler: %d ranks, %d reductions, %d opens\n", all[0], all[1], all[2]);
    return PMPI_Finalize();
}
