#include "server/worker.h"

#include "common/job.h"
#include "common/thread.h"
#include "server/courier.h"
#include "server/extents.h"
#include "server/owner.h"
#include "server/records.h"
#include "server/replay.h"

#include <errno.h>
#include <unistd.h>

/* So many files can be in flight at once, beside the one being replayed. */
enum {
    EXTENT_WORKERS = 3
};

static struct cfio_hub *hub;

static int failure_if(bool failed)
{
    return failed ? errno : 0;
}

/* ftruncate could cut off what another owner has just written; the last byte is this one's own. */
static int grow(int fd, int64_t size)
{
    struct stat status;

    return failure_if(fstat(fd, &status) ||
                      (status.st_size < size && pwrite(fd, "", 1, size - 1) < 0));
}

/*
 * A gap shorter than a block holds none of another owner's bytes. Whoever else comes to write
 * first waits for the batches that began without knowing of it.
 */
static size_t longest_bridge(const struct cfio_owned *stream)
{
    return stream->file->has_other_writers ? 0
                                           : MIN(stream->plan.layout.block_bytes, 4 * CFIO_KIB) - 1;
}

static int commit(struct cfio_owned *stream, unsigned flags)
{
    int failure = 0, later;

    if (stream->replay)
        failure = (flags & CFIO_COMMIT_CLOSE ? cfio_replay_end : cfio_replay_flush)(stream->replay);
    later = failure_if(flags & CFIO_COMMIT_FSYNC && fsync(stream->fd));
    failure = failure ? failure : later;
    /* NFS reports a full quota only here. */
    later = failure_if(flags & CFIO_COMMIT_CLOSE && close(stream->fd));
    return failure ? failure : later;
}

/* Returns a failure. A cancelled file is only closed. */
static int perform(struct cfio_extents *extents, const struct cfio_task *batch, bool cancelled)
{
    const struct cfio_message *message = &batch->message;
    struct cfio_owned *stream = batch->stream;
    bool leads = stream->plan.layout.first == (uint32_t)cfio_job.server;

    switch (message->op) {
    case CFIO_OP_RECORD:
        cfio_records_apply(hub, batch, cancelled);
        return 0;
    case CFIO_OP_WRITE:
        return -cfio_extents_write(
            extents, &(struct cfio_sink){cancelled ? -1 : stream->fd, longest_bridge(stream)},
            batch);
    case CFIO_OP_GROW:
        return cancelled ? 0 : grow(stream->fd, message->value);
    case CFIO_OP_SHRINK:
        return failure_if(!cancelled && leads && ftruncate(stream->fd, message->value));
    default:
        return commit(stream, message->flags);
    }
}

/* Tells the lead of a commit, or the ledger of a failure that no commit is going to carry. */
static void report(const struct cfio_owned *stream, const struct cfio_message *done)
{
    bool is_commit = done->op == CFIO_OP_COMMIT;
    struct cfio_packet packet;

    if (!is_commit && !stream->failure)
        return;
    packet.message = CFIO_MESSAGE(is_commit ? CFIO_OP_PART : CFIO_OP_LOST, .id = done->id,
                                  .stream = stream->plan.stream, .failure = stream->failure);
    if (stream->failure == ECANCELED)
        cfio_wire_print(&packet, "%s: left as it was, since an earlier file failed", stream->path);
    else if (stream->failure)
        cfio_wire_print(&packet, "%s: %s", stream->path, cfio_replay_describe(stream->failure));
    else
        cfio_wire_print(&packet, "%s", "");
    cfio_courier_post(is_commit ? (int)stream->plan.layout.first : CFIO_LEDGER_SERVER,
                      &packet.message);
}

static _Noreturn void work(enum cfio_lane lane, struct cfio_extents *extents)
{
    pthread_mutex_lock(&cfio_queue_lock);
    for (;;) {
        struct cfio_queue *file;
        struct cfio_task *batch = cfio_queue_take(lane, &file);
        struct cfio_owned *stream = batch->stream;
        bool cancelled = file->cancelled;

        cfio_owner_fail(stream, cancelled ? ECANCELED : 0);
        pthread_mutex_unlock(&cfio_queue_lock);
        int64_t begin_ns = cfio_now_ns();
        int failure = perform(extents, batch, cancelled);
        cfio_stats_span(NULL, CFIO_SPAN_WRITE, begin_ns);
        pthread_mutex_lock(&cfio_queue_lock);

        cfio_owner_fail(stream, failure);
        if (batch->message.op == CFIO_OP_COMMIT || batch->message.op == CFIO_OP_ABANDON) {
            report(stream, &batch->message);
            if (batch->message.flags & CFIO_COMMIT_CLOSE)
                cfio_owner_free(stream);
        }
        cfio_queue_give_back(file, batch);
    }
}

static void work_on_extents(void *unused)
{
    (void)unused;
    work(CFIO_LANE_EXTENTS, cfio_extents_new(hub));
}

static void work_on_replay(void *unused)
{
    (void)unused;
    work(CFIO_LANE_REPLAY, NULL);
}

int cfio_workers_start(struct cfio_hub *served)
{
    hub = served;
    int error = cfio_thread_start(NULL, "cfio-replay", work_on_replay, NULL);
    for (int i = 0; i < EXTENT_WORKERS && !error; i++)
        error = cfio_thread_start(NULL, "cfio-extents", work_on_extents, NULL);
    return error;
}
