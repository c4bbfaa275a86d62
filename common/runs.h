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

    /* The rest belongs to the functions below. A pattern written by hand leaves it zero. */
    size_t capacity;
    int64_t *index; /* data bytes before every so many runs, so that a cursor starts quickly */
};

/*
 * Building starts from a zeroed pattern. Adding folds what it can into the last run, and returns
 * -ENOMEM, or -EOVERFLOW for an offset or a size past CFIO_PATTERN_MAX in either direction.
 */
#define CFIO_PATTERN_MAX (INT64_C(1) << 61)

int cfio_pattern_add(struct cfio_pattern *pattern, struct cfio_run run);

/* Adds `count` copies of one repetition of `part`, the first at `offset`, `stride` apart. */
int cfio_pattern_add_copies(struct cfio_pattern *pattern, const struct cfio_pattern *part,
                            int64_t offset, int64_t count, int64_t stride);

/* Ends the building. */
int cfio_pattern_finish(struct cfio_pattern *pattern, int64_t extent);

/* Frees what building allocated, and zeroes the pattern. */
void cfio_pattern_clear(struct cfio_pattern *pattern);

/* Whether each byte of one repetition lies after the one before it. */
bool cfio_pattern_ascends(const struct cfio_pattern *pattern);

/* The offset after the last stretch of a run. */
static inline int64_t cfio_run_end(const struct cfio_run *run)
{
    return run->offset + (run->count - 1) * run->stride + run->length;
}

/* A position in a pattern. Copying it is cheap, and the copy is independent. */
struct cfio_cursor {
    const struct cfio_pattern *pattern;
    int64_t origin; /* of the current repetition */
    size_t run;
    int64_t stretch;
    int64_t byte;
};

/* Puts a cursor `skip_bytes` of data into a pattern, not empty, that begins at offset `origin`. */
void cfio_cursor_start(struct cfio_cursor *cursor, const struct cfio_pattern *pattern,
                       int64_t origin, int64_t skip_bytes);

/* The offset of the next byte. */
int64_t cfio_cursor_offset(const struct cfio_cursor *cursor);

/*
 * Advances over the longest single run that has at most `max_bytes` of data and no byte at or
 * past offset `limit`, and returns it. The next byte must qualify, so the run is never empty.
 */
struct cfio_run cfio_cursor_take(struct cfio_cursor *cursor, int64_t max_bytes, int64_t limit);
