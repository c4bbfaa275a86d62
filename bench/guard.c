/*
 * What libc calls on an unrelated file cost a client while it has an output file open. Prints
 * "NAME NANOSECONDS" for each kind: the fastest of many batches, since noise only adds time.
 */
#include "common/base.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define BATCHES 200
#define CALLS   200

#define INPUT  "guard-input"
#define OUTPUT "guard-output"

static int input;

static bool call_open(void)
{
    return close(open(INPUT, O_RDONLY)) == 0;
}

static bool call_stat(void)
{
    struct stat status;

    return stat(INPUT, &status) == 0;
}

static bool call_read(void)
{
    char byte;

    return pread(input, &byte, 1, 0) == 1;
}

static bool call_write(void)
{
    return pwrite(input, "x", 1, 0) == 1;
}

static void measure(const char *name, bool (*call)(void))
{
    int64_t best_ns = INT64_MAX;

    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t begin_ns = cfio_now_ns();

        for (int i = 0; i < CALLS; i++)
            if (!call()) {
                perror(name);
                MPI_Abort(MPI_COMM_WORLD, 1);
            }
        int64_t batch_ns = cfio_now_ns() - begin_ns;

        best_ns = MIN(best_ns, batch_ns);
    }
    printf("%s %.1f\n", name, (double)best_ns / CALLS);
}

int main(void)
{
    MPI_File output;

    MPI_Init(NULL, NULL);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_SELF, OUTPUT, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &output);
    MPI_File_write(output, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    input = open(INPUT, O_RDWR | O_CREAT, 0644);
    measure("write", call_write);
    measure("read", call_read);
    measure("stat", call_stat);
    measure("open", call_open);
    MPI_File_close(&output);
    MPI_Finalize();
    return close(input) || unlink(INPUT) || unlink(OUTPUT);
}
