/* What both kinds of stream do: order, flush, commit and learn of failures. */
#include "shim/stream_local.h"

#include "common/job.h"
#include "shim/client.h"
#include "shim/ledger.h"
#include "shim/staging.h"

/* No system call is quicker. */
#define LEAST_WRITE_NS 1000

struct cfio_channel *cfio_stream_owner(const struct cfio_stream *stream, uint64_t block)
{
    cfio_stream_seal();
    return cfio_outbox_channel(cfio_layout_server(&stream->plan.layout, block, cfio_job.servers));
}

void cfio_stream_note(struct cfio_stream *stream, int failure)
{
    if (!failure || stream->failure)
        return;
    stream->failure = failure;
    if (!stream->is_local)
        cfio_ledger_tell(&CFIO_MESSAGE(CFIO_OP_TOLD, .stream = stream->plan.stream));
}

void cfio_stream_account(const struct cfio_stream *stream, enum cfio_series_call call,
                         int64_t begin_ns, int64_t bytes)
{
    int64_t least_ns = bytes ? LEAST_WRITE_NS + bytes * CFIO_SERIES_NS_PER_BYTE : 0;

    cfio_series_note(stream->series,
                     CFIO_SERIES_SAMPLE(call, .was_direct = stream->is_local,
                                        .took_ns = cfio_series_clock(stream->series) - begin_ns,
                                        .least_direct_ns = least_ns));
}

int cfio_stream_unlock(const struct cfio_stream *stream)
{
    int failure = stream->failure;

    cfio_outbox_unlock();
    return failure;
}

void cfio_stream_fence(struct cfio_stream *stream, uint32_t first, uint32_t end)
{
    uint64_t horizon = cfio_ledger_horizon();

    for (uint32_t owner = first; horizon && owner < end; owner++)
        cfio_channel_send(
            cfio_stream_owner(stream, owner),
            &CFIO_MESSAGE(CFIO_OP_FENCE, .stream = stream->plan.stream, .id = horizon));
    stream->has_fences |= horizon != 0;
    stream->fenced = true;
}

void cfio_stream_fence_once(struct cfio_stream *stream)
{
    if (cfio_stream_needs_fence(stream))
        cfio_stream_fence(stream, 0, stream->plan.layout.owners);
}

void cfio_stream_mark_fenced(struct cfio_stream *stream)
{
    cfio_outbox_lock();
    stream->fenced = true;
    cfio_outbox_unlock();
}

struct cfio_message cfio_stream_ask_owners(struct cfio_stream *stream, struct cfio_message message)
{
    struct cfio_message all = {0};
    uint32_t owners = stream->plan.layout.owners;

    message.stream = stream->plan.stream;
    for (uint32_t owner = 0; owner < owners; owner++)
        cfio_channel_send(cfio_stream_owner(stream, owner), &message);
    for (uint32_t owner = 0; owner < owners; owner++) {
        const struct cfio_message *reply = cfio_channel_receive(cfio_stream_owner(stream, owner));

        all.value = MAX(all.value, reply->value);
        all.flags |= reply->flags;
        cfio_stream_note(stream, reply->failure);
    }
    /* A local stream would make the others wait for each of their writes. */
    if (all.flags & CFIO_COMMIT_CROWDED)
        cfio_series_veto(stream->series);
    return all;
}

static void flush(struct cfio_stream *stream, bool direct_write_follows)
{
    if (stream->is_local)
        return;
    int64_t begin_ns = cfio_now_ns();

    cfio_stream_ask_owners(stream, CFIO_MESSAGE(CFIO_OP_FLUSH, .flags = direct_write_follows));
    cfio_stats_span(stream->stats, CFIO_SPAN_COMMIT, begin_ns);
}

int cfio_stream_flush(struct cfio_stream *stream)
{
    cfio_outbox_lock();
    flush(stream, false);
    return cfio_stream_unlock(stream);
}

int cfio_stream_step_aside(struct cfio_stream *stream)
{
    cfio_outbox_lock();
    flush(stream, true);
    return cfio_stream_unlock(stream);
}

/* Owners raise an alert for a file that has failed or is held, so no other costs a round trip. */
static void settle_and_check(struct cfio_stream *stream, bool flush_if_held)
{
    const struct cfio_plan *plan = &stream->plan;

    for (uint32_t owner = 0; owner < plan->layout.owners && !stream->is_local; owner++) {
        struct cfio_channel *channel =
            cfio_outbox_existing(cfio_layout_server(&plan->layout, owner, cfio_job.servers));

        if (!channel)
            continue;
        cfio_channel_settle(channel);
        if (!(channel->alerts >> cfio_wire_alert_bit(plan->identity.inode) & 1))
            continue;
        int64_t begin_ns = cfio_now_ns();
        struct cfio_message check =
            CFIO_MESSAGE(CFIO_OP_CHECK, .stream = plan->stream, .flags = flush_if_held);
        cfio_stream_seal();
        cfio_stream_note(stream, cfio_channel_call(channel, &check)->failure);
        cfio_stats_span(stream->stats, CFIO_SPAN_COMMIT, begin_ns);
    }
}

int cfio_stream_failure(struct cfio_stream *stream)
{
    cfio_outbox_lock();
    settle_and_check(stream, false);
    return cfio_stream_unlock(stream);
}

void cfio_stream_finish(struct cfio_stream *stream)
{
    if (stream->is_local)
        return;
    if (cfio_client_is_on())
        settle_and_check(stream, true);
    else
        flush(stream, false); /* The guard is off, and can no longer wait in our place. */
    cfio_staging_report();
}

static bool must_wait(unsigned flags)
{
    return !cfio_client_is_on() || cfio_settings.wait == CFIO_WAIT_ALL ||
           (cfio_settings.wait == CFIO_WAIT_DURABLE && flags & CFIO_COMMIT_DURABLE);
}

/*
 * The owners queue a commit before the ledger hears of it. A fence can therefore only wait for
 * commits that are ahead of it in every queue, and no wait is circular.
 */
void cfio_stream_commit_locked(struct cfio_stream *stream, unsigned flags)
{
    struct cfio_message commit =
        CFIO_MESSAGE(CFIO_OP_COMMIT, .stream = stream->plan.stream, .id = cfio_stream_new_id(),
                     .flags = flags | (must_wait(flags) ? CFIO_COMMIT_WAIT : 0));

    if (commit.flags != flags && cfio_client_is_on())
        cfio_stats_count(CFIO_COUNTER_POLICY_WAITS, 1);
    commit.flags |= cfio_stream_ask_owners(stream, commit).flags;
    if (commit.flags & CFIO_COMMIT_GONE)
        return;
    commit.op = CFIO_OP_PLEDGE;
    if (!(commit.flags & CFIO_COMMIT_WAIT)) {
        cfio_ledger_tell(&commit);
        return;
    }
    int64_t begin_ns = cfio_now_ns();
    cfio_stream_note(stream, cfio_ledger_call(&commit).failure);
    cfio_stats_span(stream->stats, CFIO_SPAN_COMMIT, begin_ns);
}

int cfio_stream_commit(struct cfio_stream *stream, unsigned flags)
{
    cfio_outbox_lock();
    int64_t begin_ns = cfio_series_clock(stream->series);

    cfio_local_commit(stream, flags);
    if (!stream->is_local)
        cfio_stream_commit_locked(stream, flags);
    /* Only an owner can make an fsync that nobody waits for. */
    if (flags & CFIO_COMMIT_FSYNC && !must_wait(flags))
        cfio_series_veto(stream->series);
    cfio_stream_account(stream, CFIO_SERIES_COMMIT, begin_ns, 0);
    return cfio_stream_unlock(stream);
}
