#include "common/runs.h"

#include <errno.h>
#include <stdlib.h>

#define RUNS_PER_INDEX 64

static bool is_in_range(int64_t value)
{
    return value >= -CFIO_PATTERN_MAX && value <= CFIO_PATTERN_MAX;
}

/* Whether start + count * step, and its terms, are in range. Two such values add up safely. */
static bool stays_in_range(int64_t start, int64_t count, int64_t step)
{
    int64_t product;

    return is_in_range(start) && !__builtin_mul_overflow(count, step, &product) &&
           is_in_range(product) && is_in_range(start + product);
}

/* Stretches that touch are one stretch. */
static struct cfio_run simplified(struct cfio_run run)
{
    if (run.count == 1 || run.stride == run.length)
        return (struct cfio_run){run.offset, run.length * run.count, 1, 0};
    return run;
}

static bool fold(struct cfio_run *last, const struct cfio_run *next)
{
    if (last->count == 1 && next->count == 1 && next->offset == cfio_run_end(last)) {
        last->length += next->length;
        return true;
    }
    int64_t step = next->offset - (cfio_run_end(last) - last->length);

    if (last->length != next->length || (last->count > 1 && last->stride != step) ||
        (next->count > 1 && next->stride != step))
        return false;
    last->count += next->count;
    last->stride = step;
    return true;
}

static int append(struct cfio_pattern *pattern, struct cfio_run run)
{
    if (pattern->run_count == pattern->capacity) {
        size_t capacity = pattern->capacity ? 2 * pattern->capacity : 1;
        struct cfio_run *runs = reallocarray(pattern->runs, capacity, sizeof *runs);

        if (!runs)
            return -ENOMEM;
        pattern->runs = runs;
        pattern->capacity = capacity;
    }
    pattern->runs[pattern->run_count++] = run;
    return 0;
}

int cfio_pattern_add(struct cfio_pattern *pattern, struct cfio_run run)
{
    if (run.length <= 0 || run.count <= 0)
        return 0;
    if (!stays_in_range(pattern->size, run.count, run.length) ||
        !stays_in_range(run.offset, run.count - 1, run.stride))
        return -EOVERFLOW;
    run = simplified(run);
    pattern->size += run.length * run.count;
    if (pattern->run_count > 0 && fold(&pattern->runs[pattern->run_count - 1], &run))
        return 0;
    return append(pattern, run);
}

/* Whether copies of a pattern, `period` apart, are one run; if so gives that run's stride. */
static bool is_periodic(const struct cfio_pattern *pattern, int64_t period, int64_t *stride)
{
    const struct cfio_run *run = pattern->runs;

    if (pattern->run_count != 1)
        return false;
    *stride = run->count == 1 ? period : run->stride;
    return run->count * *stride == period;
}

int cfio_pattern_add_copies(struct cfio_pattern *pattern, const struct cfio_pattern *part,
                            int64_t offset, int64_t count, int64_t stride)
{
    int64_t step;
    int error = 0;

    if (count <= 0 || part->size == 0)
        return 0;
    if (!stays_in_range(offset, count - 1, stride) || !stays_in_range(0, count, part->size))
        return -EOVERFLOW;
    if (is_periodic(part, stride, &step)) {
        const struct cfio_run *run = part->runs;

        return cfio_pattern_add(pattern, (struct cfio_run){offset + run->offset, run->length,
                                                           count * run->count, step});
    }
    for (int64_t copy = 0; copy < count && !error; copy++) {
        for (size_t i = 0; i < part->run_count && !error; i++) {
            struct cfio_run run = part->runs[i];

            run.offset += offset + copy * stride;
            error = cfio_pattern_add(pattern, run);
        }
    }
    return error;
}

int cfio_pattern_finish(struct cfio_pattern *pattern, int64_t extent)
{
    int64_t bytes = 0;

    if (!is_in_range(extent))
        return -EOVERFLOW;
    pattern->extent = extent;
    if (pattern->run_count <= RUNS_PER_INDEX)
        return 0;
    pattern->index = calloc(howmany(pattern->run_count, RUNS_PER_INDEX), sizeof *pattern->index);
    if (!pattern->index)
        return -ENOMEM;
    for (size_t i = 0; i < pattern->run_count; i++) {
        if (i % RUNS_PER_INDEX == 0)
            pattern->index[i / RUNS_PER_INDEX] = bytes;
        bytes += pattern->runs[i].length * pattern->runs[i].count;
    }
    return 0;
}

void cfio_pattern_clear(struct cfio_pattern *pattern)
{
    free(pattern->runs);
    free(pattern->index);
    *pattern = (struct cfio_pattern){0};
}

bool cfio_pattern_ascends(const struct cfio_pattern *pattern)
{
    for (size_t i = 0; i < pattern->run_count; i++) {
        const struct cfio_run *run = &pattern->runs[i];

        if ((run->count > 1 && run->stride < run->length) ||
            (i > 0 && run->offset < cfio_run_end(run - 1)))
            return false;
    }
    return true;
}

/* The last indexed run that starts within `*bytes`, which becomes the remainder. */
static size_t indexed_run(const struct cfio_pattern *pattern, int64_t *bytes)
{
    size_t low = 0, high = howmany(pattern->run_count, RUNS_PER_INDEX);

    if (!pattern->index)
        return 0;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;

        if (pattern->index[middle] <= *bytes)
            low = middle;
        else
            high = middle;
    }
    *bytes -= pattern->index[low];
    return low * RUNS_PER_INDEX;
}

void cfio_cursor_start(struct cfio_cursor *cursor, const struct cfio_pattern *pattern,
                       int64_t origin, int64_t skip_bytes)
{
    int64_t bytes = skip_bytes % pattern->size;
    const struct cfio_run *run = &pattern->runs[indexed_run(pattern, &bytes)];

    for (; bytes >= run->length * run->count; run++)
        bytes -= run->length * run->count;
    *cursor = (struct cfio_cursor){
        .pattern = pattern,
        .origin = origin + skip_bytes / pattern->size * pattern->extent,
        .run = (size_t)(run - pattern->runs),
        .stretch = bytes / run->length,
        .byte = bytes % run->length,
    };
}

int64_t cfio_cursor_offset(const struct cfio_cursor *cursor)
{
    const struct cfio_run *run = &cursor->pattern->runs[cursor->run];

    return cursor->origin + run->offset + cursor->stretch * run->stride + cursor->byte;
}

/* Only in a pattern of one run may `stretches` reach past the end of the current run. */
static void advance_stretches(struct cfio_cursor *cursor, int64_t stretches)
{
    const struct cfio_pattern *pattern = cursor->pattern;
    int64_t count = pattern->runs[cursor->run].count;

    cursor->stretch += stretches;
    if (cursor->stretch < count)
        return;
    if (pattern->run_count == 1) {
        cursor->origin += cursor->stretch / count * pattern->extent;
        cursor->stretch %= count;
        return;
    }
    cursor->stretch = 0;
    if (++cursor->run == pattern->run_count) {
        cursor->run = 0;
        cursor->origin += pattern->extent;
    }
}

struct cfio_run cfio_cursor_take(struct cfio_cursor *cursor, int64_t max_bytes, int64_t limit)
{
    const struct cfio_run *run = &cursor->pattern->runs[cursor->run];
    int64_t offset = cfio_cursor_offset(cursor), stride = run->stride, room;
    bool endless = is_periodic(cursor->pattern, cursor->pattern->extent, &stride);

    if (__builtin_sub_overflow(limit, offset, &room))
        room = INT64_MAX;
    int64_t bytes = MIN(max_bytes, room);
    bool gapless = endless && stride == run->length;

    if (gapless || cursor->byte > 0 || bytes < run->length) {
        if (!gapless)
            bytes = MIN(bytes, run->length - cursor->byte);
        advance_stretches(cursor, (cursor->byte + bytes) / run->length);
        cursor->byte = (cursor->byte + bytes) % run->length;
        return (struct cfio_run){offset, bytes, 1, 0};
    }
    int64_t count = endless ? INT64_MAX : run->count - cursor->stretch;

    if (count > 1)
        count = MIN(count, max_bytes / run->length);
    if (count > 1 && stride > 0)
        count = MIN(count, (room - run->length) / stride + 1);
    advance_stretches(cursor, count);
    return (struct cfio_run){offset, run->length, count, stride};
}
