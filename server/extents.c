#include "server/extents.h"

#include <errno.h>

#define DONE INT64_MAX

enum {
    PASS_MAX_PIECES = 4096
};

/* A piece on its way out. It has its table only from its first window to its last. */
struct progress {
    const struct cfio_task *task;
    struct cfio_pattern table;
    struct cfio_cursor cursor;
    int64_t written_bytes;
};

struct cfio_extents {
    struct cfio_hub *hub;
    struct cfio_releases releases;

    /* The batch, in order. Offsets stand apart because every window scans them all. */
    size_t count;
    struct progress *pieces;
    int64_t *next_offsets;

    /* One pass over a window. */
    size_t chosen[PASS_MAX_PIECES];
    struct cfio_fetch fetches[PASS_MAX_PIECES];
    struct cfio_slice slices[PASS_MAX_PIECES];
    struct cfio_window window;
    char spare[CFIO_WINDOW_BYTES];
};

struct cfio_extents *cfio_extents_new(struct cfio_hub *hub)
{
    struct cfio_extents *extents = cfio_server_checked(calloc(1, sizeof *extents));

    extents->hub = hub;
    return extents;
}

static struct cfio_fetch part_of(const struct cfio_task *task, size_t skip, size_t bytes,
                                 void *spare)
{
    struct cfio_fetch fetch = {task->caller->peer, task->message.piece.ref, spare, NULL};

    fetch.ref.offset += skip;
    fetch.ref.bytes = (uint32_t)bytes;
    return fetch;
}

/* A table is copied before it is checked, since its client could still change a shared one. */
static int fetch_tables(struct cfio_extents *extents, size_t chosen)
{
    struct progress *fresh[PASS_MAX_PIECES];
    size_t count = 0;

    for (size_t i = 0; i < chosen; i++) {
        struct progress *progress = &extents->pieces[extents->chosen[i]];
        const struct cfio_piece *piece = &progress->task->message.piece;
        size_t bytes = piece->run_count * sizeof(struct cfio_run);

        if (progress->table.runs)
            continue;
        progress->table = (struct cfio_pattern){.runs = cfio_server_checked(malloc(bytes)),
                                                .run_count = piece->run_count,
                                                .size = piece->data_bytes,
                                                .extent = 0};
        extents->fetches[count] = part_of(progress->task, 0, bytes, progress->table.runs);
        fresh[count++] = progress;
    }
    int error = cfio_hub_fetch(extents->hub, extents->fetches, count);
    for (size_t i = 0; i < count && !error; i++) {
        memmove(fresh[i]->table.runs, extents->fetches[i].data, extents->fetches[i].ref.bytes);
        if (!cfio_wire_runs_fit(fresh[i]->table.runs, &fresh[i]->task->message.piece))
            return -EPROTO;
        cfio_cursor_start(&fresh[i]->cursor, &fresh[i]->table, 0, 0);
    }
    return error;
}

/* Advances a piece over its bytes below `limit`. */
static struct cfio_slice cut_slice(struct progress *progress, int64_t limit)
{
    struct cfio_slice slice = {progress->cursor, 0, NULL};
    int64_t left = progress->table.size - progress->written_bytes;

    while (slice.bytes < left && cfio_cursor_offset(&progress->cursor) < limit) {
        struct cfio_run run = cfio_cursor_take(&progress->cursor, left - slice.bytes, limit);

        slice.bytes += run.count * run.length;
    }
    return slice;
}

static void finish_piece(struct cfio_extents *extents, size_t index)
{
    struct progress *progress = &extents->pieces[index];
    const struct cfio_task *task = progress->task;

    extents->next_offsets[index] = DONE;
    free(progress->table.runs);
    cfio_stats_count(CFIO_COUNTER_BYTES_RECEIVED, (uint64_t)progress->written_bytes);
    cfio_releases_add(&extents->releases, task->caller, &task->message.piece.ref);
}

/* Slices the chosen pieces, in order, for as long as their bytes fit the spare memory. */
static size_t cut_slices(struct cfio_extents *extents, size_t chosen, int64_t limit)
{
    size_t count = 0;

    for (size_t used = 0; count < chosen; count++) {
        struct progress *progress = &extents->pieces[extents->chosen[count]];
        struct cfio_slice slice = cut_slice(progress, limit);
        size_t skip =
            cfio_wire_table_bytes(progress->table.run_count) + (size_t)progress->written_bytes;

        if ((size_t)slice.bytes > sizeof extents->spare - used) {
            progress->cursor = slice.cursor;
            break;
        }
        extents->slices[count] = slice;
        extents->fetches[count] =
            part_of(progress->task, skip, (size_t)slice.bytes, extents->spare + used);
        used += (size_t)slice.bytes;
    }
    return count;
}

/* Writes the earliest pieces' bytes between `start` and `limit`; often that is all of them. */
static int write_pass(struct cfio_extents *extents, const struct cfio_sink *sink, int64_t start,
                      int64_t limit)
{
    size_t chosen = 0;

    for (size_t i = 0; i < extents->count && chosen < PASS_MAX_PIECES; i++)
        if (extents->next_offsets[i] < limit)
            extents->chosen[chosen++] = i;
    int error = fetch_tables(extents, chosen);
    if (error)
        return error;
    size_t count = cut_slices(extents, chosen, limit);
    error = cfio_hub_fetch(extents->hub, extents->fetches, count);
    if (error)
        return error;
    for (size_t i = 0; i < count; i++)
        extents->slices[i].data = extents->fetches[i].data;
    error = cfio_window_write(&extents->window, sink, start, extents->slices, count);

    for (size_t i = 0; i < count; i++) {
        size_t index = extents->chosen[i];
        struct progress *progress = &extents->pieces[index];

        progress->written_bytes += extents->slices[i].bytes;
        if (progress->written_bytes == progress->table.size)
            finish_piece(extents, index);
        else
            extents->next_offsets[index] = cfio_cursor_offset(&progress->cursor);
    }
    cfio_releases_send(&extents->releases);
    return error;
}

static int64_t lowest_offset(const struct cfio_extents *extents)
{
    int64_t lowest = DONE;

    for (size_t i = 0; i < extents->count; i++)
        lowest = MIN(lowest, extents->next_offsets[i]);
    return lowest;
}

static int write_windows(struct cfio_extents *extents, const struct cfio_sink *sink)
{
    const int64_t align = CFIO_MIB, span = CFIO_WINDOW_BYTES;
    int64_t limit = 0;
    int error = 0;

    for (int64_t start; !error && (start = lowest_offset(extents)) != DONE;) {
        /* A window keeps its limit until all its passes are done, which keeps them in order. */
        if (start >= limit)
            limit = start > DONE - span ? DONE : (start + span) / align * align;
        error = write_pass(extents, sink, start, limit);
    }
    return error;
}

int cfio_extents_write(struct cfio_extents *extents, const struct cfio_sink *sink,
                       const struct cfio_task *batch)
{
    const struct cfio_task *task;
    size_t count = 0;

    DL_COUNT(batch, task, extents->count);
    extents->pieces = cfio_server_checked(calloc(extents->count, sizeof *extents->pieces));
    extents->next_offsets = cfio_server_checked(calloc(extents->count, sizeof(int64_t)));
    DL_FOREACH (batch, task) {
        extents->pieces[count].task = task;
        extents->next_offsets[count++] = task->message.piece.first;
    }
    int error = write_windows(extents, sink);
    for (size_t i = 0; i < count; i++)
        if (extents->next_offsets[i] != DONE)
            finish_piece(extents, i);
    cfio_releases_send(&extents->releases);
    free(extents->next_offsets);
    free(extents->pieces);
    return error;
}
