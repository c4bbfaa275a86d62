/* Replayed streams: carries opaque records to their one owner, and answers back. */
#include "shim/stream_state.h"

#include <string.h>

void *cfio_stream_reserve(struct cfio_stream *stream, size_t min_bytes, size_t *bytes)
{
    cfio_outbox_lock(); /* until the record is published */
    cfio_stream_fence_once(stream);
    return cfio_outbox_reserve(MAX(min_bytes, 1), bytes, stream->stats);
}

void cfio_stream_publish(struct cfio_stream *stream, size_t bytes)
{
    if (bytes) {
        cfio_outbox_publish(
            cfio_stream_owner(stream, 0),
            &CFIO_MESSAGE(CFIO_OP_RECORD, .stream = stream->plan.stream, .id = stream->foreseen_ns),
            bytes);
        stream->foreseen_ns = 0;
    }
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
    struct cfio_channel *owner = cfio_stream_owner(stream, 0);
    const struct cfio_message *part;
    size_t room = *answer_bytes;
    int64_t begin_ns = cfio_now_ns();

    cfio_outbox_publish(owner,
                        &CFIO_MESSAGE(CFIO_OP_RECORD, .stream = stream->plan.stream, .flags = true,
                                      .value = (int64_t)room),
                        bytes);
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
