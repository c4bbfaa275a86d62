// needs: netcdf_par
// sources: tests/programs/mpiio/harness.c
/* nc_create_par and nc_open_par. A test compares the files and observations with a direct run's. */
#include "tests/programs/mpiio/harness.h"

#include <netcdf.h>
#include <netcdf_par.h>

#define ROWS    40 /* for each rank */
#define COLUMNS 50

enum {
    FIXED,
    HISTORY
};

static int ncid;
static bool fills_records;

/* Leaves a margin, where the fill values that one rank wrote must stay. */
static void put(int varid, size_t record)
{
    static float values[ROWS * COLUMNS];
    size_t start[] = {record, (size_t)rank * ROWS, 1}, count[] = {1, ROWS - 1, COLUMNS - 2};
    int skip = varid == FIXED;

    /* PnetCDF does not fill records, and ROMIO can leave anything in their holes. */
    if (varid == HISTORY && !fills_records) {
        start[2] = 0;
        count[1] = ROWS;
        count[2] = COLUMNS;
    }
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = (float)(i % 97 + 100 * record) + 0.5F * (float)rank;
    OK(nc_put_vara_float(ncid, varid, start + skip, count + skip, values));
}

static void observe_neighbour(size_t record)
{
    size_t start[] = {record, (size_t)((rank + 1) % ranks) * ROWS + 3, 4}, count[] = {1, 1, 1};
    float value;

    MPI_Barrier(MPI_COMM_WORLD);
    OK(nc_get_vara_float(ncid, HISTORY, start, count, &value));
    observe("record %zu: %g", record, value);
}

static void write_dataset(const char *path, int format, bool deflates)
{
    int dimids[3], varid;

    fills_records = format == NC_NETCDF4;
    OK(nc_create_par(path, format, MPI_COMM_WORLD, MPI_INFO_NULL, &ncid));
    OK(nc_def_dim(ncid, "time", NC_UNLIMITED, &dimids[0]));
    OK(nc_def_dim(ncid, "y", (size_t)ranks * ROWS, &dimids[1]));
    OK(nc_def_dim(ncid, "x", COLUMNS, &dimids[2]));
    OK(nc_def_var(ncid, "fixed", NC_FLOAT, 2, dimids + 1, &varid));
    OK(nc_def_var_fill(ncid, varid, NC_FILL, &(float){-1}));
    OK(nc_def_var(ncid, "history", NC_FLOAT, 3, dimids, &varid));
    if (deflates) {
        /* Chunks that two ranks share are read back and compressed again. */
        OK(nc_def_var_chunking(ncid, HISTORY, NC_CHUNKED, (size_t[]){2, ROWS - 7, COLUMNS}));
        OK(nc_def_var_deflate(ncid, HISTORY, 1, 1, 2));
    }
    OK(nc_enddef(ncid) || nc_var_par_access(ncid, FIXED, NC_INDEPENDENT));
    put(FIXED, 0);
    OK(nc_var_par_access(ncid, HISTORY, NC_COLLECTIVE));
    for (size_t record = 0; record < 3; record++) {
        put(HISTORY, record);
        observe_neighbour(record);
        OK(nc_sync(ncid));
    }
    OK(nc_close(ncid));

    OK(nc_open_par(path, NC_WRITE, MPI_COMM_WORLD, MPI_INFO_NULL, &ncid) || nc_redef(ncid));
    OK(nc_put_att_text(ncid, NC_GLOBAL, "title", 8, "appended") || nc_enddef(ncid));
    OK(nc_var_par_access(ncid, HISTORY, NC_COLLECTIVE));
    put(HISTORY, 3);
    OK(nc_close(ncid));

    OK(nc_open_par(path, NC_NOWRITE, MPI_COMM_WORLD, MPI_INFO_NULL, &ncid));
    OK(nc_var_par_access(ncid, HISTORY, NC_COLLECTIVE));
    observe_neighbour(3);
    OK(nc_close(ncid));
}

static void plain(void)
{
    write_dataset("plain.nc", NC_NETCDF4, false);
}

static void deflated(void)
{
    write_dataset("deflated.nc", NC_NETCDF4, true);
}

static void classic(void)
{
    write_dataset("classic.nc", NC_64BIT_OFFSET, false);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"plain", plain},
        {"deflated", deflated},
        {"classic", classic},
    };

    return run_cases(argc, argv, cases, COUNT(cases), MPI_THREAD_SINGLE);
}
