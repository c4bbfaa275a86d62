/* The program's side of a write: gathers its buffer into staging, a piece at a time. */
#pragma once

#include "common/runs.h"

struct cfio_source {
    struct cfio_cursor memory; /* its offsets are addresses, which suits MPI_BOTTOM */
    size_t swap_width;         /* of the values whose bytes are reversed, or zero */
    bool narrows;              /* and those values are floats, made from doubles in memory */
    size_t carry_bytes;        /* the end of a swapped value that a cut fell in, kept in `carry` */
    char carry[8];
};

struct cfio_source cfio_source_of(const void *buffer, const struct cfio_pattern *pattern,
                                  size_t swap_width);

/* A cfio_fill_fn, whose context is a source. */
void cfio_source_fill(void *context, void *to, size_t bytes);
