#include "history.h"

#ifdef CFIO_HAVE_PNETCDF
#include <pnetcdf.h>

#define CHECK(call) history_pnetcdf_check(history, call)

void history_pnetcdf_check(const struct history *history, int status)
{
    if (status != NC_NOERR)
        history_fail(history, ncmpi_strerror(status));
}

/* A field's number is its variable's id. */
static void create_dataset(struct history *history)
{
    int dimensions[3];
    int variable;

    CHECK(ncmpi_create(history->comm, history->path, NC_64BIT_DATA, MPI_INFO_NULL, &history->id));
    CHECK(ncmpi_def_dim(history->id, "time", NC_UNLIMITED, &dimensions[0]));
    CHECK(ncmpi_def_dim(history->id, "y", history->size[0], &dimensions[1]));
    CHECK(ncmpi_def_dim(history->id, "x", history->size[1], &dimensions[2]));
    for (int field = 0; field < history->fields; field++) {
        CHECK(
            ncmpi_def_var(history->id, history->names[field], NC_FLOAT, 3, dimensions, &variable));
        CHECK(ncmpi_put_att_text(history->id, variable, "units", 1, "1"));
    }
    CHECK(ncmpi_enddef(history->id));
}

static void put_tile(struct history *history, int record, int field, const void *tile)
{
    MPI_Offset start[] = {record, history->start[0], history->start[1]};
    MPI_Offset count[] = {1, history->count[0], history->count[1]};

    CHECK(ncmpi_put_vara_float_all(history->id, field, start, count, tile));
}

/* Makes the record count visible to readers. ncmpi_sync would also ask for durability. */
static void sync_dataset(struct history *history)
{
    CHECK(ncmpi_sync_numrecs(history->id));
}

static void close_dataset(struct history *history)
{
    CHECK(ncmpi_close(history->id));
}

const struct history_format history_pnetcdf = {"pnetcdf", true,         create_dataset,
                                               put_tile,  sync_dataset, close_dataset};
#endif
