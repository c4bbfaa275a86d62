/* NetCDF-C: classic, deflated NetCDF-4 and parallel NetCDF-4. */
#include "history.h"

#include <netcdf.h>
#ifdef CFIO_HAVE_NETCDF_PAR
#include <netcdf_par.h>
#endif

#define CHECK(call) history_netcdf_check(history, call)

void history_netcdf_check(const struct history *history, int status)
{
    if (status != NC_NOERR)
        history_fail(history, nc_strerror(status));
}

/* A field's number is its variable's id. */
static void define(struct history *history, int deflate_level)
{
    int dimensions[3];
    int variable;

    CHECK(nc_set_fill(history->id, NC_NOFILL, NULL));
    CHECK(nc_def_dim(history->id, "time", NC_UNLIMITED, &dimensions[0]));
    CHECK(nc_def_dim(history->id, "y", history->size[0], &dimensions[1]));
    CHECK(nc_def_dim(history->id, "x", history->size[1], &dimensions[2]));
    for (int field = 0; field < history->fields; field++) {
        CHECK(nc_def_var(history->id, history->names[field], NC_FLOAT, 3, dimensions, &variable));
        CHECK(nc_put_att_text(history->id, variable, "units", 1, "1"));
        if (deflate_level)
            CHECK(nc_def_var_deflate(history->id, variable, NC_SHUFFLE, 1, deflate_level));
    }
    CHECK(nc_enddef(history->id));
}

void history_netcdf_create(struct history *history, int mode, int deflate_level)
{
    CHECK(nc_create(history->path, mode, &history->id));
    define(history, deflate_level);
}

static void create_classic(struct history *history)
{
    history_netcdf_create(history, NC_64BIT_OFFSET, 0);
}

static void create_deflated(struct history *history)
{
    history_netcdf_create(history, NC_NETCDF4, 1);
}

static void put_tile(struct history *history, int record, int field, const void *tile)
{
    size_t start[] = {record, history->start[0], history->start[1]};
    size_t count[] = {1, history->count[0], history->count[1]};

    CHECK(nc_put_vara_float(history->id, field, start, count, tile));
}

static void sync_dataset(struct history *history)
{
    CHECK(nc_sync(history->id));
}

static void close_dataset(struct history *history)
{
    CHECK(nc_close(history->id));
}

const struct history_format history_classic = {"classic", false,        create_classic,
                                               put_tile,  sync_dataset, close_dataset};
const struct history_format history_netcdf4 = {"netcdf4", false,        create_deflated,
                                               put_tile,  sync_dataset, close_dataset};

#ifdef CFIO_HAVE_NETCDF_PAR
static void create_parallel(struct history *history)
{
    CHECK(nc_create_par(history->path, NC_NETCDF4, history->comm, MPI_INFO_NULL, &history->id));
    define(history, 0);
    /* Only a collective write may add a record. */
    for (int field = 0; field < history->fields; field++)
        CHECK(nc_var_par_access(history->id, field, NC_COLLECTIVE));
}

const struct history_format history_parallel = {"parallel", true,         create_parallel,
                                                put_tile,   sync_dataset, close_dataset};
#endif
