#include "server/caller.h"

#include "server/alloc.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

/* Keeps alerts in order, and a greeting consistent with them. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cfio_caller *by_role[CFIO_ROLE_COUNT];
static int alert_counts[64];
static uint64_t alerts;

struct cfio_caller *cfio_caller_of(struct cfio_peer *peer)
{
    void **context = cfio_peer_context(peer);

    if (!*context)
        *context = CFIO_NEW(struct cfio_caller, .peer = peer, .references = 1);
    return *context;
}

void cfio_caller_greet(struct cfio_caller *caller, const struct cfio_message *hello)
{
    caller->role = hello->flags;
    caller->index = (int)hello->value;
    pthread_mutex_lock(&lock);
    DL_APPEND(by_role[caller->role], caller);
    if (caller->role == CFIO_ROLE_DATA && alerts)
        cfio_caller_send(caller, &CFIO_MESSAGE(CFIO_OP_ALERT, .id = alerts));
    pthread_mutex_unlock(&lock);
    CFIO_REPLY(caller, .failure = 0);
}

void cfio_caller_leave(struct cfio_caller *caller)
{
    pthread_mutex_lock(&lock);
    if (caller->role != CFIO_ROLE_UNKNOWN)
        DL_DELETE(by_role[caller->role], caller);
    pthread_mutex_unlock(&lock);
    cfio_caller_drop(caller);
}

struct cfio_caller *cfio_caller_keep(struct cfio_caller *caller)
{
    if (caller)
        caller->references++;
    return caller;
}

void cfio_caller_drop(struct cfio_caller *caller)
{
    if (!caller || --caller->references)
        return;
    cfio_peer_free(caller->peer);
    free(caller);
}

void cfio_caller_send(struct cfio_caller *caller, const struct cfio_message *message)
{
    if (cfio_peer_send(caller->peer, message, cfio_wire_bytes(message)) == -ENOMEM)
        cfio_server_checked(NULL);
}

static void send_to_all(enum cfio_link_role role, const struct cfio_message *message)
{
    struct cfio_caller *caller;

    DL_FOREACH (by_role[role], caller)
        cfio_caller_send(caller, message);
}

void cfio_caller_broadcast(enum cfio_link_role role, const struct cfio_message *message)
{
    pthread_mutex_lock(&lock);
    send_to_all(role, message);
    pthread_mutex_unlock(&lock);
}

void cfio_caller_alert(uint64_t inode, int change)
{
    unsigned bit = cfio_wire_alert_bit(inode);

    pthread_mutex_lock(&lock);
    alert_counts[bit] += change;
    if ((alert_counts[bit] > 0) != (alerts >> bit & 1)) {
        alerts ^= UINT64_C(1) << bit;
        send_to_all(CFIO_ROLE_DATA, &CFIO_MESSAGE(CFIO_OP_ALERT, .id = alerts));
    }
    pthread_mutex_unlock(&lock);
}

void cfio_releases_add(struct cfio_releases *releases, struct cfio_caller *caller,
                       const struct cfio_ref *ref)
{
    if (releases->caller != caller || releases->message.tail_bytes == sizeof releases->offsets) {
        cfio_releases_send(releases);
        releases->caller = cfio_caller_keep(caller);
        releases->message = CFIO_MESSAGE(CFIO_OP_RELEASE);
    }
    releases->offsets[releases->message.tail_bytes / sizeof(uint64_t)] = ref->offset;
    releases->message.tail_bytes += sizeof(uint64_t);
}

void cfio_releases_send(struct cfio_releases *releases)
{
    if (releases->caller)
        cfio_caller_send(releases->caller, &releases->message);
    cfio_caller_drop(releases->caller);
    releases->caller = NULL;
}
