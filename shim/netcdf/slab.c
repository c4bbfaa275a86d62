#include "shim/netcdf/slab.h"

static size_t stride_of(const struct cfio_nc_slab *slab, int d)
{
    return slab->stride ? (size_t)slab->stride[d] : 1;
}

/* Shortens the outermost dimensions first, so that pieces stay long in memory and in the file. */
static void choose_steps(struct cfio_nc_piece *piece, const struct cfio_nc_cut *cut)
{
    const struct cfio_nc_slab *slab = piece->slab;
    size_t outer = 1, inner = 1;

    for (int d = 0; d < slab->rank; d++) {
        piece->step[d] = slab->count[d];
        piece->lead[d] = 0;
        inner *= slab->count[d];
    }
    for (int d = 0; d < slab->rank && outer * inner > cut->max_values; d++) {
        inner /= slab->count[d];
        size_t unit = cut->chunks ? MAX(cut->chunks[d] / stride_of(slab, d), 1) : 1;
        /* Where odd rows follow each other, only a cut after an even number keeps parities. */
        bool in_pairs = cut->keeps_parity && inner % 2;

        if (in_pairs && unit % 2)
            unit *= 2;
        piece->step[d] = MAX(cut->max_values / (outer * inner) / unit, 1) * unit;
        if (in_pairs)
            return;
        if (stride_of(slab, d) == 1)
            piece->lead[d] = slab->start[d] % unit;
        outer *= MIN(piece->step[d], slab->count[d]);
    }
}

static void place(struct cfio_nc_piece *piece)
{
    const struct cfio_nc_slab *slab = piece->slab;

    piece->values = 1;
    for (int d = 0; d < slab->rank; d++) {
        size_t offset = piece->offset[d];

        piece->start[d] = slab->start[d] + offset * stride_of(slab, d);
        piece->count[d] =
            MIN(piece->step[d] - (offset ? 0 : piece->lead[d]), slab->count[d] - offset);
        piece->values *= piece->count[d];
    }
}

void cfio_nc_piece_first(struct cfio_nc_piece *piece, const struct cfio_nc_slab *slab,
                         const struct cfio_nc_cut *cut)
{
    piece->slab = slab;
    choose_steps(piece, cut);
    for (int d = 0; d < slab->rank; d++)
        piece->offset[d] = 0;
    place(piece);
}

bool cfio_nc_piece_next(struct cfio_nc_piece *piece)
{
    for (int d = piece->slab->rank - 1; d >= 0; d--) {
        piece->offset[d] += piece->count[d];
        if (piece->offset[d] < piece->slab->count[d]) {
            place(piece);
            return true;
        }
        piece->offset[d] = 0;
    }
    return false;
}

void cfio_nc_walk_start(struct cfio_nc_walk *walk, const struct cfio_nc_piece *piece, void *memory,
                        size_t value_bytes)
{
    const struct cfio_nc_slab *slab = piece->slab;
    ptrdiff_t packed = 1;

    walk->run = memory;
    walk->run_bytes = value_bytes;
    walk->done_bytes = 0;
    walk->rank = slab->rank;
    walk->count = piece->count;
    for (int d = slab->rank - 1; d >= 0; d--) {
        ptrdiff_t step_bytes = (slab->map ? slab->map[d] : packed) * (ptrdiff_t)value_bytes;

        walk->run += (ptrdiff_t)piece->offset[d] * step_bytes;
        walk->step_bytes[d] = step_bytes;
        walk->index[d] = 0;
        if (walk->rank == d + 1 &&
            (piece->count[d] == 1 || step_bytes == (ptrdiff_t)walk->run_bytes)) {
            walk->run_bytes *= piece->count[d];
            walk->rank = d;
        }
        packed *= (ptrdiff_t)slab->count[d];
    }
}

static void next_run(struct cfio_nc_walk *walk)
{
    walk->done_bytes = 0;
    for (int d = walk->rank - 1; d >= 0; d--) {
        if (++walk->index[d] < walk->count[d]) {
            walk->run += walk->step_bytes[d];
            return;
        }
        walk->run -= (ptrdiff_t)(walk->count[d] - 1) * walk->step_bytes[d];
        walk->index[d] = 0;
    }
}

char *cfio_nc_walk_take(struct cfio_nc_walk *walk, size_t *bytes)
{
    if (walk->done_bytes == walk->run_bytes)
        next_run(walk);
    char *taken = walk->run + walk->done_bytes;

    *bytes = MIN(*bytes, walk->run_bytes - walk->done_bytes);
    walk->done_bytes += *bytes;
    return taken;
}
