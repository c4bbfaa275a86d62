/* Replayed streams: carries opaque records to their one owner, and answers back. */
#include "shim/stream_state.h"

#include "common/copy.h"
#include "shim/staging.h"

#include <stdatomic.h>
#include <string.h>

#define DRAFT_BYTES          (256 * CFIO_KIB)
#define DRAFTED_RECORD_BYTES (32 * CFIO_KIB)

/* See enum cfio_record_flags. It lies in the staging buffer's reserved room. */
static struct draft {
    struct cfio_stream *stream; /* null: there is none */
    struct cfio_channel *owner;
    char *start;
    size_t bytes, room; /* both with its head */
} draft;

static void send_record(struct cfio_stream *stream, struct cfio_channel *owner, size_t bytes,
                        unsigned flags, size_t answer_room)
{
    cfio_outbox_publish(owner,
                        &CFIO_MESSAGE(CFIO_OP_RECORD, .stream = stream->plan.stream, .flags = flags,
                                      .id = stream->foreseen_ns, .value = (int64_t)answer_room),
                        bytes);
    stream->foreseen_ns = 0;
}

void cfio_stream_seal(void)
{
    if (draft.stream && draft.bytes > CFIO_DRAFT_HEAD_BYTES)
        send_record(draft.stream, draft.owner, draft.bytes, CFIO_RECORD_SEALED, 0);
    draft.stream = NULL;
}

static void add_to_draft(size_t bytes)
{
    bool is_new = draft.bytes == CFIO_DRAFT_HEAD_BYTES;

    draft.bytes += bytes;
    cfio_copy_fence();
    /* Pairs with the owner's fetch of this word, which comes before that of the records. */
    atomic_store_explicit((_Atomic uint64_t *)(void *)draft.start,
                          cfio_wire_draft_word((uint32_t)draft.bytes), memory_order_seq_cst);
    if (is_new)
        cfio_channel_send(draft.owner,
                          &CFIO_MESSAGE(CFIO_OP_RECORD, .stream = draft.stream->plan.stream,
                                        .flags = CFIO_RECORD_DRAFT,
                                        .piece.ref = cfio_staging_peek(draft.room)));
}

void *cfio_stream_reserve(struct cfio_stream *stream, size_t min_bytes, size_t *bytes)
{
    cfio_outbox_lock(); /* until the record is published */
    cfio_stream_fence_once(stream);
    if (draft.stream == stream && *bytes <= draft.room - draft.bytes)
        return draft.start + draft.bytes;
    struct cfio_channel *owner = cfio_stream_owner(stream, 0);

    if (*bytes > DRAFTED_RECORD_BYTES || stream->is_unbuffered || cfio_link_board(owner->link))
        return cfio_outbox_reserve(MAX(min_bytes, 1), bytes, stream->stats);
    size_t room = DRAFT_BYTES;
    char *start = cfio_outbox_reserve(CFIO_DRAFT_HEAD_BYTES + *bytes, &room, stream->stats);

    draft = (struct draft){stream, owner, start, CFIO_DRAFT_HEAD_BYTES, room};
    return start + draft.bytes;
}

void cfio_stream_publish(struct cfio_stream *stream, size_t bytes)
{
    if (bytes && draft.stream)
        add_to_draft(bytes);
    else if (bytes)
        send_record(stream, cfio_stream_owner(stream, 0), bytes, 0, 0);
    cfio_outbox_unlock();
}

void cfio_stream_foresee(struct cfio_stream *stream, uint64_t cpu_ns)
{
    cfio_outbox_lock();
    stream->foreseen_ns += cpu_ns;
    cfio_outbox_unlock();
}

int cfio_stream_settle(struct cfio_stream *stream)
{
    cfio_outbox_lock();
    cfio_stream_finish(stream);
    return cfio_stream_unlock(stream);
}

int cfio_stream_ask(struct cfio_stream *stream, size_t bytes, void *answer, size_t *answer_bytes)
{
    /* A draft's length must not show this record, or the owner might apply it without an answer. */
    bool seals = draft.stream;
    const struct cfio_message *part;
    size_t room = *answer_bytes;
    int64_t begin_ns = cfio_now_ns();

    draft.stream = NULL;
    struct cfio_channel *owner = cfio_stream_owner(stream, 0);

    send_record(stream, owner, bytes + (seals ? draft.bytes : 0),
                CFIO_RECORD_ASKED | (seals ? CFIO_RECORD_SEALED : 0), room);
    *answer_bytes = 0;
    while ((part = cfio_channel_receive(owner))->op == CFIO_OP_ANSWER) {
        size_t length = MIN(part->tail_bytes, room - *answer_bytes);

        memcpy((char *)answer + *answer_bytes, cfio_wire_tail(part), length);
        *answer_bytes += length;
    }
    cfio_stream_note(stream, part->failure);
    cfio_stats_span(stream->stats, CFIO_SPAN_COMMIT, begin_ns);
    return cfio_stream_unlock(stream);
}
