/*
 * A tool like Darshan: it defines both names, finds the real ones with RTLD_NEXT, and writes its
 * log collectively, with MPI-IO, at the start of MPI_Finalize.
 */
#include <dlfcn.h>
#include <mpi.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static MPI_Comm everybody;

int PMPI_Init(int *argc, char ***argv)
{
    int error = NEXT(PMPI_Init)(argc, argv);

    PMPI_Comm_dup(MPI_COMM_WORLD, &everybody);
    return error;
}

int PMPI_Finalize(void)
{
    MPI_File log;
    int rank;

    PMPI_Comm_rank(everybody, &rank);
    PMPI_File_open(everybody, "trace", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &log);
    PMPI_File_write_at_all(log, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    PMPI_File_close(&log);
    PMPI_Comm_free(&everybody);
    return NEXT(PMPI_Finalize)();
}

int MPI_Init(int *argc, char ***argv) __attribute__((alias("PMPI_Init")));
int MPI_Finalize(void) __attribute__((alias("PMPI_Finalize")));
