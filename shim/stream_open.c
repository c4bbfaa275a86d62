/* Opens, joins and frees streams. */
#include "shim/stream_local.h"

#include "common/job.h"
#include "shim/client.h"
#include "shim/layout.h"
#include "shim/ledger.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const refusal_reasons[CFIO_REFUSAL_COUNT] = {
    [CFIO_REFUSAL_UNSEEN] = "its server cannot open the same file",
    [CFIO_REFUSAL_FULL] = "its server has too many files open",
    [CFIO_REFUSAL_BEHIND] = "its server was behind with other files",
    [CFIO_REFUSAL_PATH] = "the NetCDF library would rewrite its full path",
    [CFIO_REFUSAL_CONFLICT] = "another rank or library has it open for writing",
    [CFIO_REFUSAL_LANDING] = "another rank or library has it open for writing",
};

static _Atomic int replayed_streams;

uint64_t cfio_stream_new_id(void)
{
    static _Atomic uint64_t made;

    return ++made * (uint64_t)cfio_job.clients + (uint64_t)cfio_job.client;
}

void cfio_stream_herald(void)
{
    cfio_ledger_herald();
    cfio_outbox_lock();
    const struct cfio_channel *home = cfio_outbox_existing(cfio_job.home);

    if (home)
        cfio_link_herald(home->link);
    cfio_outbox_unlock();
}

/* Returns why the file cannot be forwarded, or null. */
static const char *identify(const char *path, struct stat *status, struct cfio_identity *identity)
{
    if (!cfio_client_is_on())
        return "it was opened after MPI_Finalize";
    if (cfio_settings_excludes(&cfio_settings, path))
        return "CFIO_EXCLUDE names it";
    if (stat(path, status) || !S_ISREG(status->st_mode))
        return "it is not a regular file";
    if (status->st_uid != geteuid())
        return "it belongs to another user";
    return cfio_identity_of(path, status, identity) ? "its file system is unknown" : NULL;
}

static struct cfio_stream *new_stream(const struct cfio_plan *plan, const char *path)
{
    struct cfio_stream *stream = calloc(1, sizeof *stream + strlen(path) + 1);

    if (!stream)
        return NULL;
    stream->plan = *plan;
    stream->fd = -1;
    memcpy(stream->path, path, strlen(path) + 1);
    stream->stats = cfio_stats_file(path);
    replayed_streams += plan->kind == CFIO_STREAM_REPLAY;
    return stream;
}

/* The ledger keeps the layout of a file that is already forwarded. */
static enum cfio_refusal enroll(struct cfio_plan *plan)
{
    struct cfio_message request = CFIO_MESSAGE(CFIO_OP_ENROLL, .plan = *plan);
    struct cfio_message reply = cfio_ledger_call(&request);

    if (reply.flags == CFIO_REFUSAL_LANDING) {
        cfio_ledger_await_file(plan->identity.inode, 0);
        reply = cfio_ledger_call(&request);
    }
    if (!reply.flags)
        *plan = reply.plan;
    return reply.flags;
}

/* The other work may take a library's lock, whose holder may be waiting for the outbox. */
static struct cfio_message ask_to_open(struct cfio_channel *owner, const struct cfio_packet *packet,
                                       const struct cfio_stream_request *request)
{
    struct cfio_message reply = {0};

    cfio_channel_begin_call(owner, &packet->message, &reply);
    if (request->meanwhile) {
        cfio_outbox_unlock();
        request->meanwhile(request->context);
        cfio_outbox_lock();
    }
    cfio_channel_end_call(owner);
    return reply;
}

/* Has the owners open `packet`'s path. If one refuses, the others and the ledger forget it. */
static enum cfio_refusal open_on_owners(struct cfio_stream *stream, struct cfio_packet *packet,
                                        const struct cfio_stream_request *request)
{
    struct cfio_plan *plan = &stream->plan;
    enum cfio_refusal refusal = enroll(plan);
    uint32_t opened = 0;

    if (refusal)
        return refusal;
    packet->message.plan = *plan;
    for (; opened < plan->layout.owners; opened++) {
        struct cfio_message reply = ask_to_open(cfio_stream_owner(stream, opened), packet, request);

        refusal = reply.flags;
        if (refusal)
            break;
        plan->had_contents = plan->had_contents || reply.value > 0;
    }
    if (!refusal)
        return CFIO_REFUSAL_NONE;
    while (opened-- > 0) {
        struct cfio_channel *owner = cfio_stream_owner(stream, opened);

        cfio_channel_send(owner, &CFIO_MESSAGE(CFIO_OP_DISCARD, .stream = plan->stream));
        cfio_channel_settle(owner);
    }
    cfio_ledger_tell(&CFIO_MESSAGE(CFIO_OP_WITHDRAW, .stream = plan->stream));
    return refusal;
}

static struct cfio_layout choose_layout(const struct cfio_stream_request *request,
                                        const struct stat *status)
{
    static _Atomic uint64_t turns;

    if (request->kind == CFIO_STREAM_REPLAY || request->ranks == 1)
        return cfio_layout_single(cfio_job.home);
    return cfio_layout_shared(&(struct cfio_layout_wish){request->owners, request->stripe_bytes,
                                                         (uint64_t)status->st_blksize,
                                                         turns++ + (uint64_t)cfio_job.client},
                              cfio_job.servers);
}

/* A server has another working directory. Links are left for it to follow. */
static bool spell_absolutely(struct cfio_packet *packet, const char *path)
{
    char directory[PATH_MAX] = "";

    if (path[0] != '/' && !getcwd(directory, sizeof directory))
        return false;
    cfio_wire_print(packet, "%s%s%s", directory, directory[0] ? "/" : "", path);
    return true;
}

static enum cfio_refusal find_owners(struct cfio_stream *stream,
                                     const struct cfio_stream_request *request)
{
    struct cfio_layout wish = stream->plan.layout;
    struct cfio_packet packet;

    packet.message = CFIO_MESSAGE(CFIO_OP_OPEN);
    if (!spell_absolutely(&packet, request->path))
        return CFIO_REFUSAL_UNSEEN;
    stream->plan.stream = cfio_stream_new_id();
    enum cfio_refusal refusal = open_on_owners(stream, &packet, request);
    if (refusal != CFIO_REFUSAL_UNSEEN ||
        (wish.owners == 1 && wish.first == (uint32_t)cfio_job.home))
        return refusal;
    /* The nearest server may see a host's own file system. */
    stream->plan.stream = cfio_stream_new_id();
    stream->plan.layout = cfio_layout_single(cfio_job.home);
    return open_on_owners(stream, &packet, request);
}

/* Other threads read the rest of the plan without the lock. */
bool cfio_stream_reopen(struct cfio_stream *stream, const char *path)
{
    struct cfio_stream fresh = {.plan = stream->plan};

    fresh.plan.layout = cfio_layout_single(cfio_job.home);
    if (find_owners(&fresh, &(struct cfio_stream_request){.path = path}))
        return false;
    stream->plan.stream = fresh.plan.stream;
    stream->plan.layout = fresh.plan.layout;
    return true;
}

struct cfio_stream *cfio_stream_open(const struct cfio_stream_request *request, const char **why)
{
    struct cfio_plan plan = {.kind = request->kind, .is_shared = request->ranks > 1};
    struct stat status;
    int cancel_state;

    *why = identify(request->path, &status, &plan.identity);
    if (*why)
        return NULL;
    plan.layout = choose_layout(request, &status);
    struct cfio_stream *stream = new_stream(&plan, request->path);
    if (!stream) {
        *why = "the client had no memory";
        return NULL;
    }

    stream->is_unbuffered = request->is_unbuffered;
    stream->series = plan.is_shared ? NULL : request->series;
    /* The lock is let go at times, while a reply is due on this thread's stack. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    cfio_outbox_lock();
    int64_t begin_ns = cfio_series_clock(stream->series);
    enum cfio_refusal refusal =
        cfio_local_begin(stream) ? CFIO_REFUSAL_NONE : find_owners(stream, request);

    cfio_stream_account(stream, CFIO_SERIES_OPEN, begin_ns, 0);
    cfio_outbox_unlock();
    pthread_setcancelstate(cancel_state, NULL);
    if (!refusal)
        return stream;
    *why = refusal_reasons[refusal % CFIO_REFUSAL_COUNT];
    cfio_stream_free(stream);
    return NULL;
}

struct cfio_stream *cfio_stream_join(const struct cfio_plan *plan, const char *path,
                                     const char **why)
{
    struct cfio_identity identity;
    struct stat status;

    *why = identify(path, &status, &identity);
    if (!*why && !cfio_identity_equal(&identity, &plan->identity))
        *why = "its ranks do not share one coherent file system";
    if (*why)
        return NULL;
    struct cfio_stream *stream = new_stream(plan, path);
    if (!stream)
        *why = "the client had no memory";
    return stream;
}

void cfio_stream_free(struct cfio_stream *stream)
{
    if (stream)
        replayed_streams -= stream->plan.kind == CFIO_STREAM_REPLAY;
    free(stream);
}

bool cfio_stream_any_replayed(void)
{
    return replayed_streams > 0;
}

const struct cfio_plan *cfio_stream_plan(const struct cfio_stream *stream)
{
    return &stream->plan;
}

struct cfio_file_stats *cfio_stream_stats(const struct cfio_stream *stream)
{
    return stream->stats;
}
