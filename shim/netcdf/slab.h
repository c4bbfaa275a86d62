/* Cutting a put or a get into pieces, and finding a piece in the program's memory. */
#pragma once

#include "common/base.h"

#include <netcdf.h>

/* What a call selects. No count is zero. */
struct cfio_nc_slab {
    int rank;
    const size_t *start, *count;
    const ptrdiff_t *stride; /* null: ones */
    const ptrdiff_t *map;    /* values between neighbours in memory; null: packed */
};

struct cfio_nc_cut {
    size_t max_values;    /* in a piece, where the rules below allow */
    const size_t *chunks; /* if not null, no chunk is split between pieces */
    bool keeps_parity;    /* a value's place in its piece is even if its place in the slab is */
};

/* One piece of a slab. The arrays are valid up to the rank. */
struct cfio_nc_piece {
    const struct cfio_nc_slab *slab;
    size_t start[NC_MAX_VAR_DIMS], count[NC_MAX_VAR_DIMS];
    size_t values;

    size_t offset[NC_MAX_VAR_DIMS]; /* in the slab */
    size_t step[NC_MAX_VAR_DIMS];   /* the count of a whole piece */
    size_t lead[NC_MAX_VAR_DIMS];   /* how much shorter the first is, to end with a chunk */
};

void cfio_nc_piece_first(struct cfio_nc_piece *piece, const struct cfio_nc_slab *slab,
                         const struct cfio_nc_cut *cut);

/* Returns false after the last piece. */
bool cfio_nc_piece_next(struct cfio_nc_piece *piece);

/* A pass over the memory of a piece, in the order of its values. */
struct cfio_nc_walk {
    char *run; /* the current stretch of adjacent values */
    size_t run_bytes, done_bytes;
    int rank; /* of the dimensions that runs do not cover */
    const size_t *count;
    size_t index[NC_MAX_VAR_DIMS];
    ptrdiff_t step_bytes[NC_MAX_VAR_DIMS];
};

/* `memory` is that of the whole slab. */
void cfio_nc_walk_start(struct cfio_nc_walk *walk, const struct cfio_nc_piece *piece, void *memory,
                        size_t value_bytes);

/* Advances over at most `*bytes` adjacent bytes. Returns them and stores their length. */
char *cfio_nc_walk_take(struct cfio_nc_walk *walk, size_t *bytes);
