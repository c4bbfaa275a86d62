/* Plain MPI-IO: the file is the fields, one after another. */
#include "history.h"

#define CHECK(call) history_mpiio_check(history, call)

void history_mpiio_check(const struct history *history, int status)
{
    char cause[MPI_MAX_ERROR_STRING];
    int length;

    if (status == MPI_SUCCESS)
        return;
    MPI_Error_string(status, cause, &length);
    history_fail(history, cause);
}

static void create_file(struct history *history)
{
    MPI_Datatype tile;

    MPI_Type_create_subarray(2, history->size, history->count, history->start, MPI_ORDER_C,
                             MPI_FLOAT, &tile);
    MPI_Type_commit(&tile);
    CHECK(MPI_File_open(history->comm, history->path, MPI_MODE_CREATE | MPI_MODE_WRONLY,
                        MPI_INFO_NULL, &history->file));
    CHECK(MPI_File_set_size(history->file, 0));
    CHECK(MPI_File_set_view(history->file, 0, MPI_FLOAT, tile, "native", MPI_INFO_NULL));
    MPI_Type_free(&tile);
}

static void put_tile(struct history *history, int record, int field, const void *tile)
{
    int values = history->count[0] * history->count[1];
    MPI_Offset offset = ((MPI_Offset)record * history->fields + field) * values;

    CHECK(MPI_File_write_at_all(history->file, offset, tile, values, MPI_FLOAT, MPI_STATUS_IGNORE));
}

/* There is no header to bring up to date. */
static void sync_file(struct history *history)
{
    (void)history;
}

static void close_file(struct history *history)
{
    CHECK(MPI_File_close(&history->file));
}

const struct history_format history_mpiio = {"mpiio",  true,      create_file,
                                             put_tile, sync_file, close_file};
