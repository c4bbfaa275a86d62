#include "server/queue.h"

#include "server/courier.h"

enum {
    BATCH_MAX_WRITES = 16384,
    BATCH_MAX_RECORDS = 256,
    SMALL_RECORD_BYTES = 32768,
};

/* How long a head of writes or small records waits after the last one came, and in all. */
static const struct linger {
    int64_t quiet_ns, most_ns;
} alone = {2 * CFIO_NS_PER_MS, 20 * CFIO_NS_PER_MS},
  with_neighbours = {100 * CFIO_NS_PER_MS, 1000 * CFIO_NS_PER_MS};

pthread_mutex_t cfio_queue_lock = PTHREAD_MUTEX_INITIALIZER;

static struct cfio_queue *files;
static struct lane {
    struct cfio_queue *ready;
    pthread_cond_t changed;
} lanes[CFIO_LANE_COUNT] = {{NULL, PTHREAD_COND_INITIALIZER}, {NULL, PTHREAD_COND_INITIALIZER}};
static uint64_t reached_horizon, doomed_horizon = UINT64_MAX;

struct cfio_queue *cfio_queue_join(const struct cfio_identity *identity)
{
    struct cfio_queue *file;

    HASH_FIND(hh, files, identity, sizeof *identity, file);
    if (!file) {
        file = CFIO_NEW(struct cfio_queue, .identity = *identity);
        HASH_ADD(hh, files, identity, sizeof *identity, file);
    }
    file->streams++;
    return file;
}

void cfio_queue_leave(struct cfio_queue *file)
{
    file->streams--;
}

/* A worker that starts on a small file's first records takes the processor from its commit. */
static bool may_linger(const struct cfio_message *message)
{
    if (message->op != CFIO_OP_RECORD || message->flags & CFIO_RECORD_ASKED)
        return message->op == CFIO_OP_WRITE;
    return message->flags & CFIO_RECORD_DRAFT || message->piece.ref.bytes <= SMALL_RECORD_BYTES;
}

static struct lane *lane_of(const struct cfio_queue *file)
{
    return &lanes[file->tasks->stream->plan.kind];
}

static void free_task(struct cfio_queue *file, struct cfio_task *task)
{
    file->pressing -= !may_linger(&task->message);
    file->shrinks -= task->message.op == CFIO_OP_SHRINK;
    cfio_caller_drop(task->caller);
    free(task);
}

static void arrive(struct cfio_drain *drain)
{
    if (--drain->remaining)
        return;
    cfio_courier_post(CFIO_LEDGER_SERVER, &CFIO_MESSAGE(CFIO_OP_DRAINED, .id = drain->id));
    free(drain);
}

/* Does a head that needs no worker, if it can be done now. */
static bool pass_head(struct cfio_queue *file)
{
    struct cfio_task *head = file->tasks;

    switch (head->message.op) {
    case CFIO_OP_DRAIN:
        arrive(head->drain);
        break;
    case CFIO_OP_FLUSH:
        CFIO_REPLY(head->caller, .failure = head->stream->failure);
        break;
    case CFIO_OP_FENCE:
        if (head->message.id > reached_horizon && head->message.id < doomed_horizon)
            return false;
        file->cancelled |= head->message.id > reached_horizon;
        break;
    default:
        return false;
    }
    DL_DELETE(file->tasks, head);
    free_task(file, head);
    return true;
}

/* Moves the file on as far as it can go. May free it. */
static void advance(struct cfio_queue *file)
{
    if (file->taken || file->ready)
        return;
    while (file->tasks && pass_head(file))
        continue;
    if (!file->tasks) {
        file->floor = 0; /* The file itself knows its size now. */
        if (!file->streams) {
            HASH_DEL(files, file);
            free(file);
        }
    } else if (file->tasks->message.op != CFIO_OP_FENCE) {
        struct lane *lane = lane_of(file);

        file->ready = true;
        DL_APPEND(lane->ready, file);
        pthread_cond_signal(&lane->changed);
    }
}

static void press(struct cfio_queue *file)
{
    if (file->ready && file->due_ns)
        pthread_cond_signal(&lane_of(file)->changed);
    file->due_ns = 0;
}

static void linger(struct cfio_queue *file, const struct cfio_task *write)
{
    const struct cfio_piece *piece = &write->message.piece;
    bool has_gaps = piece->end - piece->first > piece->data_bytes;
    const struct linger *rule =
        has_gaps || write->stream->plan.is_shared ? &with_neighbours : &alone;
    int64_t now_ns = cfio_now_ns();

    if (file->pressing || (file->tasks && !file->due_ns))
        return;
    if (!file->tasks)
        file->lingering_since_ns = now_ns;
    file->due_ns =
        MAX(file->due_ns, MIN(now_ns + rule->quiet_ns, file->lingering_since_ns + rule->most_ns));
}

static void append(struct cfio_queue *file, struct cfio_task *task)
{
    const struct cfio_message *message = &task->message;

    if (may_linger(message)) {
        linger(file, task);
    } else {
        file->pressing++;
        press(file);
    }
    if (message->op == CFIO_OP_WRITE)
        file->floor = MAX(file->floor, message->piece.end);
    if (message->op == CFIO_OP_GROW)
        file->floor = MAX(file->floor, message->value);
    if (message->op == CFIO_OP_SHRINK) {
        file->floor = message->value;
        file->shrinks++;
    }
    DL_APPEND(file->tasks, task);
    advance(file);
}

void cfio_queue_append(struct cfio_owned *stream, struct cfio_caller *caller,
                       const struct cfio_message *message)
{
    append(stream->file, CFIO_NEW(struct cfio_task, .message = *message, .stream = stream,
                                  .caller = cfio_caller_keep(caller)));
}

void cfio_queue_drain(const struct cfio_message *request)
{
    struct cfio_drain *drain = CFIO_NEW(struct cfio_drain, .id = request->id, .remaining = 1);
    struct cfio_queue *file, *next;

    HASH_ITER (hh, files, file, next) {
        if (!(request->flags & CFIO_DRAIN_ALL) && file->identity.inode != request->inode)
            continue;
        drain->remaining++;
        append(file, CFIO_NEW(struct cfio_task, .message = *request, .drain = drain));
    }
    arrive(drain);
} // NOLINT(clang-analyzer-unix.Malloc): the last queue to arrive frees the drain

void cfio_queue_hurry(void)
{
    struct cfio_queue *file, *next;

    HASH_ITER (hh, files, file, next)
        press(file);
}

static void advance_all(void)
{
    struct cfio_queue *file, *next;

    HASH_ITER (hh, files, file, next)
        advance(file);
}

void cfio_queue_reached(uint64_t horizon)
{
    reached_horizon = MAX(reached_horizon, horizon);
    advance_all();
}

void cfio_queue_doomed(uint64_t horizon)
{
    doomed_horizon = MIN(doomed_horizon, horizon);
    advance_all();
}

static struct cfio_queue *await_due_file(struct lane *lane)
{
    for (;;) {
        int64_t now_ns = cfio_now_ns(), next_ns = INT64_MAX;
        struct cfio_queue *file;

        DL_FOREACH (lane->ready, file) {
            if (file->due_ns <= now_ns)
                return file;
            next_ns = MIN(next_ns, file->due_ns);
        }
        if (lane->ready)
            pthread_cond_clockwait(
                &lane->changed, &cfio_queue_lock, CLOCK_MONOTONIC,
                &(struct timespec){next_ns / CFIO_NS_PER_S, next_ns % CFIO_NS_PER_S});
        else
            pthread_cond_wait(&lane->changed, &cfio_queue_lock);
    }
}

struct cfio_task *cfio_queue_take(enum cfio_lane lane, struct cfio_queue **taken)
{
    struct cfio_queue *file = *taken = await_due_file(&lanes[lane]);
    const struct cfio_task *head = file->tasks;
    struct cfio_task *batch = NULL;
    int room = head->message.op == CFIO_OP_WRITE    ? BATCH_MAX_WRITES
               : head->message.op == CFIO_OP_RECORD ? BATCH_MAX_RECORDS
                                                    : 1;

    DL_DELETE(lanes[lane].ready, file);
    if (lanes[lane].ready)
        pthread_cond_signal(&lanes[lane].changed); /* Another worker takes over the watch. */
    file->ready = false;
    file->taken = true;
    file->due_ns = 0;
    while (room-- && file->tasks && file->tasks->message.op == head->message.op &&
           file->tasks->stream == head->stream) {
        struct cfio_task *task = file->tasks;

        DL_DELETE(file->tasks, task);
        DL_APPEND(batch, task);
    }
    return batch;
}

void cfio_queue_give_back(struct cfio_queue *file, struct cfio_task *done)
{
    struct cfio_task *task, *next;

    DL_FOREACH_SAFE (done, task, next)
        free_task(file, task);
    file->taken = false;
    advance(file);
}
