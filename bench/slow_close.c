/*
 * How long a client takes to create, write and close 16 MiB in each format. Prints "FORMAT
 * MILLISECONDS", the median of a few files. bench/slow-close runs it on slow storage.
 */
// needs: netcdf netcdf_par pnetcdf
// sources: tests/programs/scenario/dataset.c
#include "tests/programs/scenario/dataset.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ROWS  ((16 << 20) / DATASET_COLUMNS / (int)sizeof(float))
#define FILES 5
#define PATH  "slow-close.nc"

static double time_output_ms(const char *format, const float *values)
{
    struct dataset dataset = {
        .format = dataset_format(format), .comm = MPI_COMM_SELF, .rows = ROWS};
    double begin_s = MPI_Wtime();
    const char *error = dataset_create(&dataset, PATH) ?: dataset_put(&dataset, values)
                                                       ?: dataset_close(&dataset);
    double elapsed_s = MPI_Wtime() - begin_s;

    /* The delete waits for the landing, so each file finds the storage idle. */
    if (error || unlink(PATH) != 0) {
        fprintf(stderr, "%s: %s\n", format, error ?: "cannot delete the file");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return elapsed_s * 1000;
}

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

int main(void)
{
    const char *formats[] = {"classic", "netcdf4", "mpiio", "pnetcdf", "parallel"};
    float *values = dataset_values(0, 0, ROWS);
    double times_ms[FILES];

    MPI_Init(NULL, NULL);
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        for (int file = 0; file < FILES; file++)
            times_ms[file] = time_output_ms(formats[i], values);
        qsort(times_ms, FILES, sizeof *times_ms, compare);
        printf("%s %.1f\n", formats[i], times_ms[FILES / 2]);
    }
    MPI_Finalize();
    free(values);
    return 0;
}
