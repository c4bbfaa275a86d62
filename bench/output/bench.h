#pragma once

#include "examples/history/history.h"

#include <stddef.h>

/* Cells around a tile in memory, for the writers that skip a halo. Buffers always have room. */
#define HALO 3

/* The format of that name: one of the example's, or a variation on one. Null if unknown. */
const struct history_format *bench_find_writer(const char *name);

/*
 * Makes the last rank ParallelIO's I/O task, and gives the others their communicator. Returns null
 * on that rank once the others have called bench_pio_stop.
 */
const struct history_format *bench_pio_start(const char *format, MPI_Comm *comm);
void bench_pio_stop(void);

void *bench_allocate(size_t bytes);

static inline size_t tile_values(const struct history *history)
{
    return (size_t)history->count[0] * history->count[1];
}
