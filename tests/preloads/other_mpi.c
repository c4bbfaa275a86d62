/*
 * Stands for an MPI that the shim was not built for. By default it has another ABI. With NEWER it
 * has both ABIs' marks and a later standard. With SERIAL it is the kind of stub that serial builds
 * of models link, which has no profiling names.
 */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);

int MPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return puts("the other MPI started") < 0;
}

#ifndef SERIAL
int PMPI_Init(int *argc, char ***argv) __attribute__((alias("MPI_Init")));
int PMPI_Get_version(int *version, int *subversion);

int PMPI_Get_version(int *version, int *subversion)
{
    *version = 99;
    *subversion = 0;
    return 0;
}
#endif

#ifdef NEWER
char ompi_mpi_comm_world, MPIR_Dup_fn;
#endif
