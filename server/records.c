#include "server/records.h"

#include "server/backlog.h"
#include "server/owner.h"
#include "server/replay.h"

#include <errno.h>

enum {
    GROUP_MAX_RECORDS = 256,
    TORN_READS_MAX = 1000,
};

static _Alignas(CFIO_PIECE_ALIGN) char spare[2 * CFIO_PIECE_MAX_BYTES];
static char answer_room[CFIO_REPLAY_ANSWER_MAX];

static int64_t thread_cpu_ns(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * CFIO_NS_PER_S + used.tv_nsec;
}

static void send_answer(struct cfio_caller *caller, size_t bytes, int failure)
{
    struct cfio_packet packet;

    for (size_t sent = 0; sent < bytes; sent += packet.message.tail_bytes) {
        packet.message = CFIO_MESSAGE(
            CFIO_OP_ANSWER, .tail_bytes = (uint32_t)MIN(bytes - sent, sizeof packet.tail));
        memcpy(packet.tail, answer_room + sent, packet.message.tail_bytes);
        cfio_caller_send(caller, &packet.message);
    }
    CFIO_REPLY(caller, .failure = failure);
}

/* With a `failure`, the record could not be had. */
static void apply(const struct cfio_task *task, const char *record, size_t bytes, int failure)
{
    struct cfio_owned *stream = task->stream;
    struct cfio_answer answer = {answer_room, failure ? 0 : (size_t)task->message.value};
    bool asked = task->message.flags & CFIO_RECORD_ASKED;

    if (!failure && bytes)
        failure =
            cfio_replay_apply(&stream->replay, stream->path, record, bytes, asked ? &answer : NULL);
    if (failure) {
        pthread_mutex_lock(&cfio_queue_lock);
        cfio_owner_fail(stream, failure);
        pthread_mutex_unlock(&cfio_queue_lock);
    }
    if (asked)
        send_answer(task->caller, answer.bytes, stream->failure);
}

static bool is_draft(const struct cfio_task *task)
{
    return task->message.flags & CFIO_RECORD_DRAFT;
}

/* Where the part of a draft begins that has not been applied. */
static uint32_t draft_start(const struct cfio_owned *stream)
{
    return CFIO_DRAFT_HEAD_BYTES + stream->draft_done_bytes;
}

static int fetch_part(struct cfio_hub *hub, const struct cfio_task *task, uint32_t start,
                      uint32_t end, const char **data)
{
    struct cfio_fetch fetch = {task->caller->peer, task->message.piece.ref, spare, NULL};

    fetch.ref.offset += start;
    fetch.ref.bytes = end - start;
    int error = cfio_hub_fetch(hub, &fetch, 1);

    *data = fetch.data;
    return -error;
}

static int fetch_length(struct cfio_hub *hub, const struct cfio_task *task, uint32_t *bytes)
{
    for (int tries = 0; tries < TORN_READS_MAX; tries++) {
        const char *data;
        uint64_t word;
        int failure = fetch_part(hub, task, 0, sizeof word, &data);

        if (failure)
            return failure;
        memcpy(&word, data, sizeof word);
        *bytes = (uint32_t)word;
        if (word == cfio_wire_draft_word(*bytes))
            return *bytes < draft_start(task->stream) || *bytes > task->message.piece.ref.bytes
                       ? EPROTO
                       : 0;
    }
    return EPROTO;
}

/* The client may be adding to it meanwhile. */
static void apply_draft(struct cfio_hub *hub, const struct cfio_task *task)
{
    uint32_t start = draft_start(task->stream), end = start;
    const char *data = NULL;
    int failure = fetch_length(hub, task, &end);

    if (!failure && end > start)
        failure = fetch_part(hub, task, start, end, &data);
    apply(task, data, end - start, failure);
    if (!failure)
        task->stream->draft_done_bytes += end - start;
}

static void apply_whole(const struct cfio_task *task, const char *piece, int failure)
{
    uint32_t bytes = task->message.piece.ref.bytes;
    uint32_t start =
        task->message.flags & CFIO_RECORD_SEALED ? MIN(draft_start(task->stream), bytes) : 0;

    task->stream->draft_done_bytes = 0;
    apply(task, failure ? NULL : piece + start, bytes - start, failure);
}

/* Applies as many records as can be fetched at once, and returns the next. */
static const struct cfio_task *apply_group(struct cfio_hub *hub, const struct cfio_task *task,
                                           bool cancelled)
{
    struct cfio_fetch fetches[GROUP_MAX_RECORDS];
    struct cfio_releases releases = {0};
    int64_t begin_ns = thread_cpu_ns();
    struct cfio_work work = {0};
    size_t count = 0, used = 0;

    for (const struct cfio_task *next = task; next && count < GROUP_MAX_RECORDS;
         next = next->next) {
        struct cfio_ref ref = next->message.piece.ref;

        if (ref.bytes > sizeof spare - used || is_draft(next))
            break;
        fetches[count++] = (struct cfio_fetch){next->caller->peer, ref, spare + used, NULL};
        used += roundup(ref.bytes, CFIO_PIECE_ALIGN);
        work.bytes += ref.bytes;
        work.foreseen_ns += next->message.id;
    }
    int failure = cancelled ? ECANCELED : -cfio_hub_fetch(hub, fetches, count);
    for (size_t i = 0; i < count; i++, task = task->next) {
        apply_whole(task, fetches[i].data, failure);
        cfio_releases_add(&releases, task->caller, &fetches[i].ref);
    }
    cfio_releases_send(&releases);
    cfio_stats_count(CFIO_COUNTER_BYTES_RECEIVED, work.bytes);
    cfio_backlog_done(work, thread_cpu_ns() - begin_ns);
    return task;
}

void cfio_records_apply(struct cfio_hub *hub, const struct cfio_task *batch, bool cancelled)
{
    while (batch) {
        if (!is_draft(batch)) {
            batch = apply_group(hub, batch, cancelled);
            continue;
        }
        /* Whatever follows a draft in its stream covers it. */
        if (!batch->next && !cancelled)
            apply_draft(hub, batch);
        batch = batch->next;
    }
}
