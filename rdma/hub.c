/*
 * The hub's order.
 *
 * Every message has a ticket from one counter. A sender on this host takes it just before it
 * publishes; for a network, the hub takes it on arrival. The hub works in rounds: it reads the
 * counter, gathers the messages with lower tickets, and delivers them sorted. If A was sent before
 * B began and B is in this round, then A was published before the counter was read, and so is in
 * this round or an earlier one. A missing ticket is never waited for.
 */
#include "rdma/backend.h"
#include "rdma/door.h"
#include "rdma/region.h"
#include "rdma/shm.h"
#include "rdma/verbs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <utlist.h>

#define NAP_MS          1
#define NAPPING_NS      (4 * CFIO_NS_PER_MS) /* after the last message */
#define EVENTS_AT_ONCE  64
#define LAST_EVENT      UINT64_MAX /* as a ticket */
#define MESSAGE_ALIGNED sizeof(uint64_t)

struct entry {
    uint64_t ticket;
    struct cfio_peer *peer;
    size_t offset; /* in the hub's messages */
    size_t bytes;
};

static const struct cfio_backend *const backends[] = {&cfio_shm_backend, &cfio_verbs_backend,
                                                      &cfio_tcp_backend};

int cfio_hub_watch(struct cfio_hub *hub, int fd, uint32_t events, struct cfio_watch *watch)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};

    return epoll_ctl(hub->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

void cfio_hub_unwatch(struct cfio_hub *hub, int fd)
{
    /* It fails only for a descriptor that was not watched. */
    (void)epoll_ctl(hub->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

static int open_verbs(struct cfio_hub *hub)
{
    int error = cfio_verbs_hub_open(hub);

    if (!error || cfio_link_config.transport == CFIO_TRANSPORT_VERBS)
        return error;
    cfio_verbs_obstacle = "its RDMA device refuses the queues of an I/O server";
    cfio_verbs_hub_close(hub->verbs);
    hub->verbs = NULL;
    return 0;
}

int cfio_hub_open(struct cfio_hub **opened, struct cfio_address *address)
{
    struct cfio_hub *hub = calloc(1, sizeof *hub);

    if (!hub)
        return -ENOMEM;
    *address = (struct cfio_address){0};
    hub->epoll_fd = cfio_fd_keep(epoll_create1(EPOLL_CLOEXEC));
    int error = hub->epoll_fd < 0 ? hub->epoll_fd : cfio_shm_hub_open(hub);
    if (!error && cfio_verbs.pd)
        error = open_verbs(hub);
    if (!error)
        error = cfio_door_open(hub, (void *)address);
    if (error) {
        cfio_hub_close(hub);
        return error;
    }
    *opened = hub;
    return 0;
}

void *cfio_hub_enter(struct cfio_peer *peer, uint64_t ticket, size_t bytes)
{
    struct cfio_hub *hub = peer->hub;
    struct entry entry = {ticket, peer, cfio_fifo_bytes(&hub->messages), bytes};
    size_t padded = roundup(bytes, MESSAGE_ALIGNED);
    void *room = cfio_fifo_reserve(&hub->messages, padded);

    if (!room || cfio_fifo_append(&hub->entries, &entry, sizeof entry)) {
        hub->error = -ENOMEM;
        return NULL;
    }
    hub->messages.end += padded;
    peer->heard = true;
    return room;
}

static void hang_up(struct cfio_peer *peer)
{
    pthread_mutex_lock(&peer->lock);
    peer->gone = true;
    pthread_mutex_unlock(&peer->lock);
    peer->backend->hang_up(peer);
}

static int by_ticket(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    return (a->ticket > b->ticket) - (a->ticket < b->ticket);
}

static void await_events(struct cfio_hub *hub, int64_t deadline_ns)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int64_t now_ns = cfio_now_ns();
    bool napping = now_ns < hub->nap_until_ns;
    int timeout_ms = cfio_deadline_timeout_ms(MIN(deadline_ns, cfio_door_deadline(hub->door)));

    if (!cfio_link_config.is_oversubscribed && cfio_shm_hub_is_expectant(hub->shm, now_ns))
        timeout_ms = 0;
    if (timeout_ms && napping)
        timeout_ms = NAP_MS;
    if (timeout_ms && !cfio_shm_hub_rest(hub->shm, napping ? CFIO_HUB_NAPS : CFIO_HUB_SLEEPS))
        timeout_ms = 0;
    int count = epoll_wait(hub->epoll_fd, events, EVENTS_AT_ONCE, timeout_ms);
    if (count < 0 && errno != EINTR)
        hub->error = -errno;
    cfio_shm_hub_rise(hub->shm);
    for (int i = 0; i < count; i++) {
        struct cfio_watch *watch = events[i].data.ptr;

        watch->ready(watch, events[i].events);
    }
}

static void run_round(struct cfio_hub *hub, int64_t deadline_ns)
{
    struct cfio_peer *peer, *next;

    cfio_fifo_consume(&hub->messages, cfio_fifo_bytes(&hub->messages));
    await_events(hub, deadline_ns);
    cfio_door_sweep(hub->door);
    /* This comes after the deaths were seen, and so finds all that the dead had published. */
    cfio_shm_hub_gather(hub->shm);
    DL_FOREACH_SAFE (hub->leavers, peer, next) {
        if (peer->heard && !cfio_hub_enter(peer, LAST_EVENT, 0))
            return;
        DL_DELETE(hub->leavers, peer);
        hang_up(peer);
        if (!peer->heard)
            cfio_peer_free(peer);
    }
    size_t count = cfio_fifo_bytes(&hub->entries) / sizeof(struct entry);
    if (count) {
        qsort(cfio_fifo_front(&hub->entries), count, sizeof(struct entry), by_ticket);
        hub->nap_until_ns = cfio_now_ns() + NAPPING_NS;
    }
}

static bool take_event(struct cfio_hub *hub, struct cfio_hub_event *event)
{
    struct entry entry;

    if (!cfio_fifo_bytes(&hub->entries))
        return false;
    memcpy(&entry, cfio_fifo_front(&hub->entries), sizeof entry);
    cfio_fifo_consume(&hub->entries, sizeof entry);
    *event = (struct cfio_hub_event){.peer = entry.peer, .bytes = entry.bytes};
    if (entry.ticket != LAST_EVENT)
        event->message = cfio_fifo_front(&hub->messages) + entry.offset;
    return true;
}

int cfio_hub_next(struct cfio_hub *hub, struct cfio_hub_event *event, int timeout_ms)
{
    int64_t deadline_ns = cfio_deadline_after(timeout_ms);

    for (bool is_new_round = false; !hub->error; is_new_round = true) {
        if (take_event(hub, event)) {
            event->begins_round = is_new_round;
            return 0;
        }
        if (is_new_round && !cfio_deadline_timeout_ms(deadline_ns))
            return -EAGAIN;
        run_round(hub, deadline_ns);
    }
    return hub->error;
}

int cfio_hub_fetch(struct cfio_hub *hub, struct cfio_fetch *fetches, size_t count)
{
    int error = 0;

    for (size_t i = 0; i < count; i++) {
        const struct cfio_peer *peer = fetches[i].peer;

        if (!cfio_ref_is_inside(fetches[i].ref, peer->region_bytes, peer->block_bytes))
            return -EFAULT;
        fetches[i].data = fetches[i].spare;
    }
    for (size_t i = 0; i < CFIO_COUNT(backends) && !error; i++)
        error = backends[i]->fetch(hub, fetches, count);
    return error;
}

void cfio_hub_close(struct cfio_hub *hub)
{
    struct cfio_hub_event event;
    struct cfio_peer *peer, *next;

    cfio_door_close(hub->door);
    while (take_event(hub, &event))
        if (!event.message)
            cfio_peer_free(event.peer);
    DL_CONCAT(hub->peers, hub->leavers);
    DL_FOREACH_SAFE (hub->peers, peer, next) {
        hang_up(peer);
        cfio_peer_free(peer);
    }
    cfio_verbs_hub_close(hub->verbs);
    cfio_shm_hub_close(hub->shm);
    cfio_fifo_free(&hub->entries);
    cfio_fifo_free(&hub->messages);
    cfio_fd_close(&hub->epoll_fd);
    free(hub);
}
