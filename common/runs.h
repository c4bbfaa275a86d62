/* Strided byte ranges: the shape of a datatype, a file view or a hyperslab. Free of MPI. */
#pragma once

#include "common/base.h"

/* `count` stretches of `length` bytes each, the first at `offset`, their starts `stride` apart. */
struct cfio_run {
    int64_t offset;
    int64_t length;
    int64_t count;
    int64_t stride; /* means nothing when count is 1 */
};

/* Runs in data order, none of them empty, repeated without end every `extent` bytes. */
struct cfio_pattern {
    struct cfio_run *runs;
    size_t run_count;
    int64_t size; /* data bytes in one repetition */
    int64_t extent;
};

/* A position in a pattern. Copying it is cheap, and the copy is independent. */
struct cfio_cursor {
    const struct cfio_pattern *pattern;
    int64_t origin; /* of the current repetition */
    size_t run;
    int64_t stretch;
    int64_t byte;
};

/* Puts a cursor `skip_bytes` of data into a pattern that begins at offset `origin`. */
void cfio_cursor_start(struct cfio_cursor *cursor, const struct cfio_pattern *pattern,
                       int64_t origin, int64_t skip_bytes);

/* The offset of the next byte. */
int64_t cfio_cursor_offset(const struct cfio_cursor *cursor);

/*
 * Advances over the longest single run that has at most `max_bytes` of data and no byte at or
 * past offset `limit`, and returns it. The next byte must qualify, so the run is never empty.
 */
struct cfio_run cfio_cursor_take(struct cfio_cursor *cursor, int64_t max_bytes, int64_t limit);
