// needs: netcdf
/*
 * Rank 0 writes a record to history.nc and leaves the file open. Then the last rank ends the job
 * in the way that the argument names. The record is counted in the file only if a server closes it.
 */
#include <mpi.h>
#include <netcdf.h>
#include <stdio.h>
#include <string.h>

/* MPICH 4.0 has the name, but asserts on it. */
#define HAS_ERRORS_ABORT (MPI_VERSION * 10 + MPI_SUBVERSION > 40)

#define ABORT_STATUS 42

static const char *way;
static int rank, size;

static int is(const char *name)
{
    return strcmp(way, name) == 0;
}

static int write_record(void)
{
    int file, time, variable, value = 1234;
    size_t start = 0, count = 1;

    return nc_create("history.nc", NC_CLOBBER, &file) ||
           nc_def_dim(file, "time", NC_UNLIMITED, &time) ||
           nc_def_var(file, "step", NC_INT, 1, &time, &variable) || nc_enddef(file) ||
           nc_put_vara_int(file, variable, &start, &count, &value);
}

static void fail_on_comm(MPI_Comm dup)
{
    int bytes;

    if (is("abort"))
        MPI_Abort(MPI_COMM_WORLD, ABORT_STATUS);
    if (is("abort-dup"))
        MPI_Abort(dup, ABORT_STATUS);
    if (is("abort-self"))
        MPI_Abort(MPI_COMM_SELF, ABORT_STATUS);
    if (is("restored")) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    }
    if (is("errors-abort"))
#if HAS_ERRORS_ABORT
        MPI_Comm_set_errhandler(dup, MPI_ERRORS_ABORT);
#else
        MPI_Comm_set_errhandler(dup, MPI_ERRORS_ARE_FATAL);
#endif
    if (is("world") || is("restored"))
        MPI_Send(&rank, 1, MPI_INT, size, 0, MPI_COMM_WORLD);
    if (is("dup") || is("errors-abort"))
        MPI_Send(&rank, 1, MPI_INT, size, 0, dup);
    if (is("self"))
        MPI_Send(&rank, 1, MPI_INT, 1, 0, MPI_COMM_SELF);
    if (is("none"))
        MPI_Type_size(MPI_DATATYPE_NULL, &bytes);
    if (is("call"))
        MPI_Comm_call_errhandler(dup, MPI_ERR_TRUNCATE);
}

static void fail_on_window(MPI_Win win)
{
    if (is("window"))
        MPI_Win_lock(MPI_LOCK_SHARED, size, 0, win);
    if (is("window-call"))
        MPI_Win_call_errhandler(win, MPI_ERR_TRUNCATE);
}

static void fail_on_file(const char *readable)
{
    MPI_File file;

    if (is("file-default"))
        MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_SELF, readable, MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    if (is("file"))
        MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_File_write(file, &rank, -1, MPI_INT, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Comm dup;
    MPI_Win win;
    void *base;
    int provided;

    way = argc > 1 ? argv[1] : "";
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &dup);
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    if (rank == 0 && write_record())
        MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1) {
        fail_on_comm(dup);
        fail_on_window(win);
        if (is("file") || is("file-default"))
            fail_on_file(argv[0]);
        /* MPI_Abort may return while the launcher is on its way. */
        if (strncmp(way, "abort", strlen("abort")) != 0)
            puts("survived");
        fflush(stdout);
    }
    for (;;)
        MPI_Barrier(MPI_COMM_WORLD);
}
