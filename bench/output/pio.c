/* Classic and PnetCDF files through ParallelIO's asynchronous mode, with one I/O task. */
#include "bench.h"

#ifdef HAVE_PIO
#include <pio.h>
#include <stdlib.h>
#include <string.h>

/* ParallelIO ends the job itself when a call fails. */
static int system_id, io_type, decomposition = -1;

static void decompose(const struct history *history)
{
    size_t values = tile_values(history);
    PIO_Offset *map = bench_allocate(values * sizeof *map);

    for (size_t i = 0; i < values; i++)
        map[i] = (PIO_Offset)((history->start[0] + i / history->count[1]) * history->size[1] +
                              history->start[1] + i % history->count[1]);
    PIOc_init_decomp(system_id, PIO_FLOAT, 2, history->size, (int)values, map, &decomposition,
                     PIO_REARR_BOX, NULL, NULL);
    free(map);
}

static void create_dataset(struct history *history)
{
    int dimensions[3];
    int variable;

    if (decomposition < 0)
        decompose(history);
    PIOc_createfile(system_id, &history->id, &io_type, history->path, PIO_CLOBBER);
    PIOc_set_fill(history->id, PIO_NOFILL, &variable);
    PIOc_def_dim(history->id, "time", PIO_UNLIMITED, &dimensions[0]);
    PIOc_def_dim(history->id, "y", history->size[0], &dimensions[1]);
    PIOc_def_dim(history->id, "x", history->size[1], &dimensions[2]);
    for (int field = 0; field < history->fields; field++) {
        PIOc_def_var(history->id, history->names[field], PIO_FLOAT, 3, dimensions, &variable);
        PIOc_put_att_text(history->id, variable, "units", 1, "1");
    }
    PIOc_enddef(history->id);
}

static void put_tile(struct history *history, int record, int field, const void *tile)
{
    PIOc_setframe(history->id, field, record);
    PIOc_write_darray(history->id, field, decomposition, (PIO_Offset)tile_values(history),
                      (void *)tile, NULL);
}

static void sync_dataset(struct history *history)
{
    PIOc_sync(history->id);
}

static void close_dataset(struct history *history)
{
    PIOc_closefile(history->id);
}

const struct history_format *bench_pio_start(const char *format, MPI_Comm *comm)
{
    static const struct history_format writer = {"pio",    true,         create_dataset,
                                                 put_tile, sync_dataset, close_dataset};
    int rank, clients;
    MPI_Comm io_comm;

    io_type = strcmp(format, "pnetcdf") == 0 ? PIO_IOTYPE_PNETCDF : PIO_IOTYPE_NETCDF;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &clients);
    clients--;

    int *client_ranks = bench_allocate(clients * sizeof *client_ranks);

    for (int i = 0; i < clients; i++)
        client_ranks[i] = i;
    PIOc_init_async(MPI_COMM_WORLD, 1, (int[]){clients}, 1, &clients, &client_ranks, &io_comm, comm,
                    PIO_REARR_BOX, &system_id);
    free(client_ranks);
    return rank < clients ? &writer : NULL;
}

void bench_pio_stop(void)
{
    PIOc_free_iosystem(system_id);
}
#else
const struct history_format *bench_pio_start(const char *format, MPI_Comm *comm)
{
    (void)comm;
    history_fail(&(struct history){.path = format}, "this build has no ParallelIO");
}

void bench_pio_stop(void)
{
}
#endif
