/*
 * netcdf_cases CASE FORMAT: one rank makes some files and writes what it was told to results.txt,
 * which must be the same with and without the shim.
 */
// needs: netcdf
// sources: tests/programs/netcdf_cases/*.c
#include "tests/programs/netcdf_cases/cases.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define WIDTH 100

FILE *results;
int format_flags;

void check(const char *call, int status)
{
    if (!status)
        return;
    fprintf(stderr, "%s: %s\n", call, nc_strerror(status));
    MPI_Abort(MPI_COMM_WORLD, 1);
}

bool is_netcdf4(void)
{
    return format_flags & NC_NETCDF4;
}

int create_history(const char *path, int mode)
{
    int ncid, dimids[2];

    CHECK(nc_create(path, format_flags | mode, &ncid));
    CHECK(nc_def_dim(ncid, "time", NC_UNLIMITED, &dimids[0]));
    CHECK(nc_def_dim(ncid, "x", WIDTH, &dimids[1]));
    CHECK(nc_def_var(ncid, "field", NC_FLOAT, 2, dimids, NULL));
    return ncid;
}

void put_record(int ncid, size_t record)
{
    double values[WIDTH];

    for (size_t x = 0; x < WIDTH; x++)
        values[x] = (double)(1000 * record + x);
    CHECK(nc_put_vara_double(ncid, 0, (size_t[]){record, 0}, (size_t[]){1, WIDTH}, values));
}

void show_history(int ncid)
{
    size_t records;
    float value = -1;

    CHECK(nc_inq_dimlen(ncid, 0, &records));
    SHOW(nc_get_var1_float(ncid, 0, (size_t[]){records - 1, 0}, &value));
    fprintf(results, "%zu records, the last with %g\n", records, value);
}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"pieces", run_pieces},
    {"traps", run_traps},
    {"limits", run_limits},
    {"habits", run_habits},
    {"variants", run_variants},
    {"long_header", run_long_header},
    {"backslash", run_backslash},
    {"aside", run_aside},
    {"second_open", run_second_open},
    {"late_coordinate", run_late_coordinate},
    {"failed_close", run_failed_close},
    {"fork", run_fork},
    {"late_close", run_late_close},
};

static int flags_of(const char *format)
{
    return !strcmp(format, "netcdf4")           ? NC_NETCDF4
           : !strcmp(format, "netcdf4_classic") ? NC_NETCDF4 | NC_CLASSIC_MODEL
           : !strcmp(format, "cdf5")            ? NC_64BIT_DATA
           : !strcmp(format, "cdf2")            ? NC_64BIT_OFFSET
                                                : 0;
}

int main(int argc, char **argv)
{
    int finalized;

    MPI_Init(&argc, &argv);
    if (argc != 3 || !(results = fopen("results.txt", "w")))
        MPI_Abort(MPI_COMM_WORLD, 2);
    format_flags = flags_of(argv[2]);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[1], cases[i].name))
            cases[i].run();
    MPI_Finalized(&finalized);
    if (!finalized)
        MPI_Finalize();
    return fclose(results) != 0;
}
