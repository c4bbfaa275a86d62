/* Streams of extents: cuts writes into pieces for their owners, and keeps the file's size. */
#include "shim/stream_local.h"

/* A smaller remainder of a staging block is not worth a piece of its own. */
#define PIECE_MIN_BYTES (4 * CFIO_KIB)

/*
 * Builds a piece's table at the start of `room`, from as many of the next `bytes` as fit there
 * and lie below `limit`. The data is cut at multiples of 8 where the room is what ends it.
 */
static struct cfio_piece describe(struct cfio_run *table, size_t room, struct cfio_cursor *file,
                                  int64_t bytes, int64_t limit)
{
    struct cfio_piece piece = {.first = cfio_cursor_offset(file)};

    do {
        int64_t capacity = (int64_t)room - (int64_t)cfio_wire_table_bytes(piece.run_count + 1);
        int64_t wanted = MIN(bytes, capacity & ~INT64_C(7)) - piece.data_bytes;

        if (wanted <= 0)
            break;
        struct cfio_run run = cfio_cursor_take(file, wanted, limit);
        table[piece.run_count++] = run;
        piece.data_bytes += (uint32_t)(run.count * run.length);
        piece.end = cfio_run_end(&run);
    } while (piece.data_bytes < bytes && piece.run_count < CFIO_PIECE_MAX_RUNS &&
             cfio_cursor_offset(file) < limit);
    return piece;
}

/* Returns how many of `bytes` it sent. */
static int64_t send_piece(struct cfio_stream *stream, struct cfio_cursor *file, int64_t bytes,
                          cfio_fill_fn *fill, void *context)
{
    const struct cfio_layout *layout = &stream->plan.layout;
    uint64_t block = (uint64_t)cfio_cursor_offset(file) / layout->block_bytes;
    uint64_t limit = layout->owners > 1 ? (block + 1) * layout->block_bytes : UINT64_MAX;
    struct cfio_channel *owner = cfio_stream_owner(stream, block);
    size_t least = MIN((size_t)bytes + 2 * CFIO_PIECE_ALIGN, PIECE_MIN_BYTES);
    size_t room = CFIO_PIECE_MAX_BYTES;
    void *start = cfio_outbox_reserve(least, &room, stream->stats);
    struct cfio_message message =
        CFIO_MESSAGE(CFIO_OP_WRITE, .stream = stream->plan.stream,
                     .piece = describe(start, room, file, bytes, (int64_t)MIN(limit, INT64_MAX)));
    size_t table_bytes = cfio_wire_table_bytes(message.piece.run_count);

    fill(context, (char *)start + table_bytes, message.piece.data_bytes);
    cfio_outbox_publish(owner, &message, table_bytes + message.piece.data_bytes);
    return message.piece.data_bytes;
}

/* Ends a call that its series is to know of. */
static int end_call(struct cfio_stream *stream, enum cfio_series_call call, int64_t begin_ns,
                    int64_t bytes)
{
    cfio_stream_account(stream, call, begin_ns, bytes);
    return cfio_stream_unlock(stream);
}

int cfio_stream_write(struct cfio_stream *stream, struct cfio_cursor *file, int64_t bytes,
                      cfio_fill_fn *fill, void *context)
{
    cfio_outbox_lock();
    int64_t begin_ns = cfio_series_clock(stream->series);

    if (bytes > 0 && cfio_local_takes(stream, bytes)) {
        cfio_local_write(stream, file, bytes, fill, context);
    } else if (bytes > 0) {
        cfio_stream_fence_once(stream);
        for (int64_t left = bytes; left > 0;)
            left -= send_piece(stream, file, left, fill, context);
        cfio_stats_forwarded(stream->stats, (uint64_t)bytes);
    }
    cfio_stream_finish(stream);
    return end_call(stream, CFIO_SERIES_WRITE, begin_ns, bytes);
}

static int64_t ask_size(struct cfio_stream *stream)
{
    return cfio_stream_ask_owners(stream, CFIO_MESSAGE(CFIO_OP_SIZE)).value;
}

int cfio_stream_size(struct cfio_stream *stream, int64_t *size)
{
    cfio_outbox_lock();
    int64_t begin_ns = cfio_series_clock(stream->series);

    *size = stream->is_local ? cfio_local_size(stream) : ask_size(stream);
    return end_call(stream, CFIO_SERIES_COMMIT, begin_ns, 0);
}

/*
 * With several owners, two commits make the cut a step in every order: the lead cuts once the
 * others have written what came before, and they go on once it has.
 */
static void shrink(struct cfio_stream *stream, int64_t size)
{
    struct cfio_message cut =
        CFIO_MESSAGE(CFIO_OP_SHRINK, .stream = stream->plan.stream, .value = size);
    uint32_t owners = stream->plan.layout.owners;

    if (owners > 1)
        cfio_stream_commit_locked(stream, 0);
    cfio_stream_fence(stream, 0, 1);
    cfio_channel_send(cfio_stream_owner(stream, 0), &cut);
    if (owners == 1)
        return;
    cfio_stream_commit_locked(stream, 0);
    cfio_stream_fence(stream, 1, owners);
    for (uint32_t owner = 1; owner < owners; owner++)
        cfio_channel_send(cfio_stream_owner(stream, owner), &cut);
}

static void resize(struct cfio_stream *stream, int64_t size)
{
    int64_t old_size = ask_size(stream);

    if (size < old_size) {
        shrink(stream, size);
        return;
    }
    cfio_stream_fence_once(stream);
    if (size > old_size)
        cfio_channel_send(
            cfio_stream_owner(stream, (uint64_t)(size - 1) / stream->plan.layout.block_bytes),
            &CFIO_MESSAGE(CFIO_OP_GROW, .stream = stream->plan.stream, .value = size));
}

int cfio_stream_resize(struct cfio_stream *stream, int64_t size)
{
    cfio_outbox_lock();
    int64_t begin_ns = cfio_series_clock(stream->series);

    if (!cfio_local_resize(stream, size))
        resize(stream, size);
    cfio_stream_finish(stream);
    return end_call(stream, CFIO_SERIES_COMMIT, begin_ns, 0);
}

int64_t cfio_stream_counter(struct cfio_stream *stream, unsigned index, int64_t value, bool set)
{
    struct cfio_message request = CFIO_MESSAGE(CFIO_OP_COUNTER, .stream = stream->plan.stream,
                                               .id = index, .value = value, .flags = set);

    cfio_outbox_lock();
    int64_t old_value = stream->plan.is_shared
                            ? cfio_channel_call(cfio_stream_owner(stream, 0), &request)->value
                            : cfio_wire_move_counter(stream->counters, &request);
    cfio_outbox_unlock();
    return old_value;
}
