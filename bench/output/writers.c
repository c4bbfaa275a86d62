/* Other ways to hand over the example's fields, and the baselines that use no I/O library. */
#include "bench.h"

#include <errno.h>
#include <fcntl.h>
#include <netcdf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef CFIO_HAVE_PNETCDF
#include <pnetcdf.h>
#endif

#define VARN_PIECES 2048

static void nothing(struct history *history)
{
    (void)history;
}

static void put_memcpy(struct history *history, int record, int field, const void *tile)
{
    static char *volatile copies;
    size_t bytes = tile_values(history) * sizeof(float);

    (void)record;
    if (!copies)
        copies = bench_allocate(bytes * history->fields);
    memcpy(copies + bytes * field, tile, bytes);
}

static void create_plain(struct history *history)
{
    history->id = creat(history->path, 0666);
    if (history->id < 0)
        history_fail(history, strerror(errno));
}

static void put_plain(struct history *history, int record, int field, const void *tile)
{
    ssize_t bytes = (ssize_t)(tile_values(history) * sizeof(float));

    if (pwrite(history->id, tile, bytes, ((off_t)record * history->fields + field) * bytes) !=
        bytes)
        history_fail(history, "short write");
}

static void close_plain(struct history *history)
{
    if (close(history->id) != 0)
        history_fail(history, strerror(errno));
}

static void create_uncompressed(struct history *history)
{
    history_netcdf_create(history, NC_NETCDF4, 0);
}

static void create_or_reopen(struct history *history)
{
    static bool created;

    if (created)
        history_netcdf_check(history, nc_open(history->path, NC_WRITE, &history->id));
    else
        history_classic.create(history);
    created = true;
}

/* Declares the tile's place in the file, in the library's own index type. */
#define PLACE(type)                                                                                \
    type start[] = {record, history->start[0], history->start[1]};                                 \
    type count[] = {1, history->count[0], history->count[1]}

static void put_netcdf_double(struct history *history, int record, int field, const void *tile)
{
    PLACE(size_t);

    history_netcdf_check(history, nc_put_vara_double(history->id, field, start, count, tile));
}

static void put_netcdf_halo(struct history *history, int record, int field, const void *tile)
{
    PLACE(size_t);
    ptrdiff_t map[] = {1, history->count[1] + 2 * HALO, 1};

    history_netcdf_check(history,
                         nc_put_varm_float(history->id, field, start, count, NULL, map, tile));
}

/* The tile in memory, with a halo around it or with a gap after each value. */
static MPI_Datatype spaced_tile(const struct history *history, bool halo)
{
    static MPI_Datatype type;
    static bool made;
    int padded[] = {history->count[0] + 2 * HALO, history->count[1] + 2 * HALO};

    if (made)
        return type;
    if (halo)
        MPI_Type_create_subarray(2, padded, history->count, (int[]){HALO, HALO}, MPI_ORDER_C,
                                 MPI_FLOAT, &type);
    else
        MPI_Type_vector((int)tile_values(history), 1, 2, MPI_FLOAT, &type);
    MPI_Type_commit(&type);
    made = true;
    return type;
}

static void put_mpiio_spaced(struct history *history, const void *tile, bool halo)
{
    history_mpiio_check(history, MPI_File_write_all(history->file, tile, 1,
                                                    spaced_tile(history, halo), MPI_STATUS_IGNORE));
}

static void put_mpiio_halo(struct history *history, int record, int field, const void *tile)
{
    (void)record, (void)field;
    put_mpiio_spaced(history, tile, true);
}

static void put_mpiio_strided(struct history *history, int record, int field, const void *tile)
{
    (void)record, (void)field;
    put_mpiio_spaced(history, tile, false);
}

#ifdef CFIO_HAVE_PNETCDF
static void put_pnetcdf_double(struct history *history, int record, int field, const void *tile)
{
    PLACE(MPI_Offset);

    history_pnetcdf_check(history,
                          ncmpi_put_vara_double_all(history->id, field, start, count, tile));
}

static void put_pnetcdf_halo(struct history *history, int record, int field, const void *tile)
{
    PLACE(MPI_Offset);

    history_pnetcdf_check(history, ncmpi_put_vara_all(history->id, field, start, count, tile, 1,
                                                      spaced_tile(history, true)));
}

/* As ParallelIO does it: pieces of rows for each field, and one wait for all the fields. */
static void put_pnetcdf_varn(struct history *history, int record, int field, const void *tile)
{
    static MPI_Offset places[VARN_PIECES][2][3], *starts[VARN_PIECES], *counts[VARN_PIECES];
    int per_row = VARN_PIECES / history->count[0];

    if (per_row == 0 || history->count[1] % per_row != 0)
        history_fail(history, "this tile does not divide into equal pieces");
    for (int i = 0, length = history->count[1] / per_row; i < per_row * history->count[0]; i++) {
        MPI_Offset place[2][3] = {
            {record, history->start[0] + i / per_row, history->start[1] + i % per_row * length},
            {1, 1, length},
        };

        memcpy(places[i], place, sizeof place);
        starts[i] = places[i][0];
        counts[i] = places[i][1];
    }
    history_pnetcdf_check(history,
                          ncmpi_iput_varn_float(history->id, field, per_row * history->count[0],
                                                starts, counts, tile, NULL));
    if (field == history->fields - 1)
        history_pnetcdf_check(history, ncmpi_wait_all(history->id, NC_REQ_ALL, NULL, NULL));
}
#endif

/* The steps that a variation leaves out are its base's. */
static const struct {
    const struct history_format *base;
    struct history_format own;
} variations[] = {
    {&history_mpiio, {"memcpy", .create = nothing, .put = put_memcpy, .close = nothing}},
    {&history_mpiio, {"pwrite", .create = create_plain, .put = put_plain, .close = close_plain}},
    {&history_mpiio, {"mpiio-halo", .put = put_mpiio_halo}},
    {&history_mpiio, {"mpiio-strided", .put = put_mpiio_strided}},
    {&history_netcdf4, {"netcdf4-plain", .create = create_uncompressed}},
    {&history_classic, {"classic-reopen", .create = create_or_reopen}},
    {&history_classic, {"classic-double", .put = put_netcdf_double}},
    {&history_classic, {"classic-halo", .put = put_netcdf_halo}},
#ifdef CFIO_HAVE_PNETCDF
    {&history_pnetcdf, {"pnetcdf-double", .put = put_pnetcdf_double}},
    {&history_pnetcdf, {"pnetcdf-halo", .put = put_pnetcdf_halo}},
    {&history_pnetcdf, {"pnetcdf-varn", .put = put_pnetcdf_varn}},
#endif
};

const struct history_format *bench_find_writer(const char *name)
{
    static struct history_format writer;

    for (size_t i = 0; i < sizeof variations / sizeof *variations; i++) {
        const struct history_format *own = &variations[i].own;

        if (strcmp(own->name, name) != 0)
            continue;
        writer = *variations[i].base;
        writer.create = own->create ? own->create : writer.create;
        writer.put = own->put ? own->put : writer.put;
        writer.close = own->close ? own->close : writer.close;
        return &writer;
    }
    return history_find_format(name);
}
