/*
 * Writes a file at each step with MPI-IO, and then "computes" until that file has landed and for
 * twice as long again. The servers are thus idle most of the time on a machine of any speed.
 * An argument adds a habit:
 *
 *   sync    calls MPI_File_sync before each close
 *   stamp   writes the file stamp.STEP after each close
 *   rush    does not compute
 *   locale  takes its locale from the environment, and prints one half in it
 */
#include <locale.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define STEPS  3
#define FIELDS 8

static void write_file(const char *name, int sync)
{
    static char field[256 << 10];
    MPI_File file;

    MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    for (int index = 0; index < FIELDS; index++)
        MPI_File_write(file, field, sizeof field, MPI_BYTE, MPI_STATUS_IGNORE);
    if (sync)
        MPI_File_sync(file);
    MPI_File_close(&file);
}

static void write_stamp(int step)
{
    char name[32];

    snprintf(name, sizeof name, "stamp.%d", step);
    FILE *stamp = fopen(name, "w");
    if (!stamp || fclose(stamp) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

static void compute(const char *name, double began)
{
    char marker[96];

    snprintf(marker, sizeof marker, ".%s.cfio-pending", name);
    while (access(marker, F_OK) == 0)
        usleep(2000);
    usleep((useconds_t)(2e6 * (MPI_Wtime() - began)));
}

int main(int argc, char **argv)
{
    const char *habit = argc > 1 ? argv[1] : "";
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    if (strcmp(habit, "locale") == 0)
        setlocale(LC_ALL, "");
    for (int step = 0; step < STEPS; step++) {
        double began = MPI_Wtime();
        char name[64];

        snprintf(name, sizeof name, "out.%d.%d.nc", rank, step);
        write_file(name, strcmp(habit, "sync") == 0);
        if (strcmp(habit, "stamp") == 0)
            write_stamp(step);
        if (strcmp(habit, "rush") != 0)
            compute(name, began);
    }
    MPI_Finalize();
    if (strcmp(habit, "locale") == 0)
        printf("half is %.1f\n", 0.5);
    return 0;
}
