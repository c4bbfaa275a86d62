#include "server/owner.h"

#include "common/job.h"
#include "common/path.h"
#include "server/backlog.h"
#include "server/courier.h"
#include "server/lead.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* A stream may come to need three: ours, libnetcdf's and its marker's. */
enum {
    DESCRIPTORS_PER_STREAM = 3
};

/* The loop's. A stream leaves the table when its close is queued. */
static struct cfio_owned *open_streams;
static struct held {
    uint64_t inode;
    int64_t count;
    UT_hash_handle hh;
} * held_files;
static bool frozen; /* the job is ending */

static _Atomic uint64_t stream_count;

static bool is_held(const struct cfio_owned *stream)
{
    struct held *held;

    CFIO_HASH_FIND(held_files, stream->plan.identity.inode, held);
    return held;
}

static void change_held(const struct cfio_message *message)
{
    struct held *held;

    CFIO_HASH_FIND(held_files, message->inode, held);
    if (!held) {
        held = CFIO_NEW(struct held, .inode = message->inode);
        CFIO_HASH_ADD(held_files, inode, held);
    }
    held->count += message->value;
    if (!held->count) {
        HASH_DEL(held_files, held);
        free(held);
    }
    cfio_caller_alert(message->inode, (int)message->value);
}

/* Half of the descriptors are left to the links and to MPI. */
static bool has_descriptors(void)
{
    struct rlimit limit;

    return !getrlimit(RLIMIT_NOFILE, &limit) &&
           (stream_count + 1) * DESCRIPTORS_PER_STREAM <= limit.rlim_cur / 2;
}

/* Finds the file's status and its resolved path, which is the one that libnetcdf will get. */
static enum cfio_refusal examine(int fd, const struct cfio_plan *plan, struct stat *status,
                                 char path[PATH_MAX])
{
    if (fd < 0 || cfio_path_of_descriptor(fd, path) < 0 ||
        !cfio_identity_matches(fd, path, &plan->identity, status) || !status->st_nlink ||
        fcntl(fd, F_SETFL, 0))
        return CFIO_REFUSAL_UNSEEN;
    return plan->kind == CFIO_STREAM_REPLAY && strchr(path, '\\') ? CFIO_REFUSAL_PATH
                                                                  : CFIO_REFUSAL_NONE;
}

static enum cfio_refusal open_stream(const struct cfio_caller *caller,
                                     const struct cfio_message *message, int64_t *size)
{
    const struct cfio_plan *plan = &message->plan;
    char path[PATH_MAX];
    struct stat status;

    if (!has_descriptors())
        return CFIO_REFUSAL_FULL;
    /* A file that has a stream already must stay with it, for HDF5's lock among other things. */
    if (plan->kind == CFIO_STREAM_REPLAY && !plan->had_contents &&
        cfio_backlog_is_excessive(caller->index, cfio_stats_elapsed_ns()))
        return CFIO_REFUSAL_BEHIND;
    /* Here the path may name anything, such as a device that would block. */
    int fd = open(cfio_wire_tail(message), O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    enum cfio_refusal refusal = examine(fd, plan, &status, path);
    if (refusal) {
        if (fd >= 0)
            close(fd);
        return refusal;
    }

    struct cfio_owned *stream = CFIO_NEW(struct cfio_owned, .plan = *plan, .fd = fd);
    stream->path = cfio_server_checked(strdup(path));
    CFIO_HASH_ADD(open_streams, plan.stream, stream);
    stream_count++;
    *size = status.st_size;
    pthread_mutex_lock(&cfio_queue_lock);
    stream->file = cfio_queue_join(&(struct cfio_identity){status.st_dev, status.st_ino});
    pthread_mutex_unlock(&cfio_queue_lock);
    if (stream->file->open_streams++)
        stream->file->is_crowded = true;
    return CFIO_REFUSAL_NONE;
}

void cfio_owner_fail(struct cfio_owned *stream, int failure)
{
    if (!failure || stream->failure)
        return;
    stream->failure = failure;
    cfio_caller_alert(stream->plan.identity.inode, 1);
}

void cfio_owner_free(struct cfio_owned *stream)
{
    if (stream->failure)
        cfio_caller_alert(stream->plan.identity.inode, -1);
    cfio_queue_leave(stream->file);
    stream_count--;
    free(stream->path);
    free(stream);
}

/* Returns the failure so far. After a closing task, the stream may be gone at any moment. */
static int append(struct cfio_owned *stream, struct cfio_caller *caller,
                  const struct cfio_message *message)
{
    pthread_mutex_lock(&cfio_queue_lock);
    int failure = stream->failure;
    cfio_queue_append(stream, caller, message);
    pthread_mutex_unlock(&cfio_queue_lock);
    return failure;
}

static void reply_with_state(const struct cfio_owned *stream, struct cfio_caller *caller,
                             unsigned flags)
{
    pthread_mutex_lock(&cfio_queue_lock);
    int failure = stream->failure;
    pthread_mutex_unlock(&cfio_queue_lock);
    CFIO_REPLY(caller, .failure = failure,
               .flags = flags | (stream->file->is_crowded ? CFIO_COMMIT_CROWDED : 0));
}

static void forget_draft(struct cfio_owned *stream)
{
    cfio_caller_drop(stream->drafter);
    stream->drafter = NULL;
}

/* Queues what the client has added to its draft by the time that the queue gets there. */
static void catch_up(struct cfio_owned *stream)
{
    if (stream->drafter)
        append(
            stream, stream->drafter,
            &CFIO_MESSAGE(CFIO_OP_RECORD, .flags = CFIO_RECORD_DRAFT, .piece.ref = stream->draft));
}

static void note_record(struct cfio_owned *stream, struct cfio_caller *caller,
                        const struct cfio_message *message)
{
    forget_draft(stream);
    if (message->flags & CFIO_RECORD_DRAFT) {
        stream->drafter = cfio_caller_keep(caller);
        stream->draft = message->piece.ref;
    } else {
        cfio_backlog_add(caller->index, (struct cfio_work){message->piece.ref.bytes, message->id},
                         cfio_stats_elapsed_ns());
    }
}

/* Takes a stream out of the table, when its close is about to be queued. */
static void delist(struct cfio_owned *stream)
{
    HASH_DEL(open_streams, stream);
    stream->file->open_streams--;
    forget_draft(stream);
}

/* Ends a stream, or only reports its failure, where no client is going to commit it. */
static void abandon(struct cfio_owned *stream, bool closes)
{
    catch_up(stream);
    if (closes)
        delist(stream);
    append(stream, NULL, &CFIO_MESSAGE(CFIO_OP_ABANDON, .flags = closes ? CFIO_COMMIT_CLOSE : 0));
}

static void commit(struct cfio_owned *stream, struct cfio_caller *caller,
                   const struct cfio_message *message)
{
    /* A program that holds the file itself would see it unfinished, so its commit waits. */
    bool waits = message->flags & CFIO_COMMIT_WAIT || is_held(stream);
    /* HDF5 opens and closes an old file, unwritten, before it replaces it. */
    bool needs_marker = !waits && (stream->changed || stream->plan.layout.owners > 1);
    bool leads = stream->plan.layout.first == (uint32_t)cfio_job.server;

    if (leads && !cfio_lead_begin(message->id, &stream->plan, needs_marker ? stream->fd : -1))
        waits = true;
    if (message->flags & CFIO_COMMIT_CLOSE)
        delist(stream);
    /* The reply goes first: the worker that the task wakes may take this core for a while. */
    reply_with_state(stream, caller, waits ? CFIO_COMMIT_WAIT : 0);
    if (leads)
        cfio_lead_sign(message->id);
    append(stream, NULL, message);
}

static void answer_size(const struct cfio_owned *stream, struct cfio_caller *caller)
{
    struct stat status = {0};

    pthread_mutex_lock(&cfio_queue_lock);
    int64_t floor = stream->file->floor;
    bool exact = stream->file->shrinks;
    int failure = stream->failure;
    pthread_mutex_unlock(&cfio_queue_lock);
    if (!exact && fstat(stream->fd, &status) && !failure)
        failure = errno;
    CFIO_REPLY(caller, .failure = failure, .value = MAX(floor, status.st_size));
}

static void handle_for_stream(struct cfio_owned *stream, struct cfio_caller *caller,
                              const struct cfio_message *message)
{
    switch (message->op) {
    case CFIO_OP_COMMIT:
        commit(stream, caller, message);
        break;
    case CFIO_OP_CHECK:
        if (message->flags && is_held(stream))
            append(stream, caller, &CFIO_MESSAGE(CFIO_OP_FLUSH));
        else
            reply_with_state(stream, caller, 0);
        break;
    case CFIO_OP_SIZE:
        answer_size(stream, caller);
        break;
    case CFIO_OP_COUNTER:
        CFIO_REPLY(caller, .value = cfio_wire_move_counter(stream->counters, message));
        break;
    case CFIO_OP_DISCARD:
    case CFIO_OP_ABANDON:
        abandon(stream, true);
        break;
    case CFIO_OP_FENCE:
        cfio_courier_post(CFIO_LEDGER_SERVER,
                          &CFIO_MESSAGE(CFIO_OP_AWAIT_HORIZON, .id = message->id));
        append(stream, NULL, message);
        break;
    case CFIO_OP_FLUSH:
        if (message->flags)
            stream->file->has_other_writers = true;
        append(stream, caller, message);
        break;
    default:
        if ((message->op == CFIO_OP_RECORD) != (stream->plan.kind == CFIO_STREAM_REPLAY))
            cfio_fatal("rank %d sent a message that does not fit %s; stopping the job",
                       caller->index, stream->path);
        if (message->op == CFIO_OP_RECORD)
            note_record(stream, caller, message);
        stream->changed = true;
        if (is_held(stream))
            stream->file->has_other_writers = true;
        append(stream, caller, message);
    }
}

/* The stream was closed when its client began to exit, and the client has used it since. */
static void handle_for_closed(struct cfio_caller *caller, const struct cfio_message *message)
{
    struct cfio_releases releases = {0};

    switch (message->op) {
    case CFIO_OP_WRITE:
    case CFIO_OP_RECORD:
        if (!(message->flags & CFIO_RECORD_DRAFT))
            cfio_releases_add(&releases, caller, &message->piece.ref);
        cfio_releases_send(&releases);
        if (message->flags & CFIO_RECORD_ASKED)
            CFIO_REPLY(caller, .failure = EBADF);
        break;
    case CFIO_OP_COMMIT:
    case CFIO_OP_FLUSH:
    case CFIO_OP_CHECK:
    case CFIO_OP_SIZE:
    case CFIO_OP_COUNTER:
        CFIO_REPLY(caller, .failure = EBADF, .flags = CFIO_COMMIT_GONE);
        break;
    default:
        break;
    }
}

static void drain(const struct cfio_message *message)
{
    struct cfio_owned *stream, *next;

    frozen |= message->flags & CFIO_DRAIN_FINAL;
    HASH_ITER (hh, open_streams, stream, next) {
        if (message->flags & (CFIO_DRAIN_AUDIT | CFIO_DRAIN_FINAL))
            abandon(stream, message->flags & CFIO_DRAIN_FINAL);
        else if (message->flags & CFIO_DRAIN_ALL || stream->plan.identity.inode == message->inode)
            catch_up(stream);
    }
    pthread_mutex_lock(&cfio_queue_lock);
    cfio_queue_drain(message);
    pthread_mutex_unlock(&cfio_queue_lock);
}

static void handle_for_queues(const struct cfio_message *message)
{
    pthread_mutex_lock(&cfio_queue_lock);
    if (message->op == CFIO_OP_REACHED)
        cfio_queue_reached(message->id);
    else if (message->op == CFIO_OP_DOOMED)
        cfio_queue_doomed(message->id);
    else
        cfio_queue_hurry();
    pthread_mutex_unlock(&cfio_queue_lock);
}

void cfio_owner_handle(struct cfio_caller *caller, const struct cfio_message *message)
{
    struct cfio_owned *stream;
    int64_t size = 0;

    /* Such a client is about to be killed. Until then it waits, and no commit of its returns. */
    if (frozen && caller->role == CFIO_ROLE_DATA)
        return;
    switch (message->op) {
    case CFIO_OP_OPEN: {
        enum cfio_refusal refusal = open_stream(caller, message, &size);

        CFIO_REPLY(caller, .flags = refusal, .value = size);
        break;
    }
    case CFIO_OP_HELD:
        change_held(message);
        break;
    case CFIO_OP_DRAIN:
        drain(message);
        break;
    case CFIO_OP_HURRY:
    case CFIO_OP_REACHED:
    case CFIO_OP_DOOMED:
        handle_for_queues(message);
        break;
    default:
        CFIO_HASH_FIND(open_streams, message->stream, stream);
        if (stream)
            handle_for_stream(stream, caller, message);
        else
            handle_for_closed(caller, message);
    }
}
