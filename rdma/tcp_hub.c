/* The serving end of TCP links. */
#include "common/job.h"
#include "common/log.h"
#include "rdma/door.h"
#include "rdma/network.h"
#include "rdma/socket.h"
#include "rdma/tcp.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#define READ_BYTES (32 * CFIO_KIB) /* from one peer in one round */

struct tcp_peer {
    struct cfio_peer peer;
    struct cfio_watch control_watch, lifeline_watch;
    int control, lifeline, data;
    bool awaits_room;          /* under the peer's lock */
    pthread_mutex_t data_lock; /* held from a request until its last byte */
    int data_error; /* final, so that late bytes cannot pass for the answer to another request */
};

static struct tcp_peer *tcp_of(struct cfio_peer *peer)
{
    return CFIO_CONTAINER(peer, struct tcp_peer, peer);
}

static void control_ready(struct cfio_watch *watch, uint32_t events)
{
    struct tcp_peer *tcp = CFIO_CONTAINER(watch, struct tcp_peer, control_watch);
    unsigned char bytes[READ_BYTES];

    if (events & EPOLLOUT)
        cfio_peer_flush(&tcp->peer);
    ssize_t got = cfio_socket_read(tcp->control, bytes, sizeof bytes, NULL);
    if (got > 0)
        cfio_peer_received(&tcp->peer, bytes, (size_t)got);
    else if (got != -EAGAIN)
        cfio_peer_drop(&tcp->peer, NULL);
}

static void lifeline_ready(struct cfio_watch *watch, uint32_t events)
{
    struct tcp_peer *tcp = CFIO_CONTAINER(watch, struct tcp_peer, lifeline_watch);

    (void)events;
    cfio_hub_unwatch(tcp->peer.hub, tcp->lifeline);
    int error = cfio_tcp_end_lifeline(&tcp->lifeline, tcp->control);
    if (error)
        cfio_peer_lost(&tcp->peer, strerror(-error));
}

/* Every client has a link to the ledger's server, so that one speaks for the job. */
static void explain_tcp(const struct cfio_request *request)
{
    static bool explained;
    const char *ours = cfio_verbs_obstacle;

    if (explained || cfio_job.server != 0 || cfio_link_config.transport != CFIO_TRANSPORT_AUTO)
        return;
    explained = true;
    cfio_log(CFIO_LOG_NOTE, "using TCP between hosts, and not verbs: on rank %d, %.*s",
             ours ? cfio_link_config.rank : request->rank, CFIO_REASON_BYTES,
             ours ? ours : request->obstacle);
}

static int accept_peer(struct cfio_hub *hub, struct cfio_visitor *visitor, struct cfio_peer **peer)
{
    struct cfio_visitor *lifeline = cfio_visitor_find_parked(visitor, CFIO_PURPOSE_TCP_LIFELINE);
    struct cfio_visitor *data = cfio_visitor_find_parked(visitor, CFIO_PURPOSE_TCP_DATA);

    if (!lifeline || (visitor->request.region_bytes && !data))
        return -ECONNRESET;
    struct tcp_peer *tcp = malloc(sizeof *tcp);
    if (!tcp)
        return -ENOMEM;
    *tcp = (struct tcp_peer){
        .control_watch = {control_ready},
        .lifeline_watch = {lifeline_ready},
        .control = cfio_visitor_take(visitor),
        .lifeline = cfio_visitor_take(lifeline),
        .data = data ? cfio_visitor_take(data) : -1,
        .data_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    *peer = &tcp->peer;
    explain_tcp(&visitor->request);
    int error = cfio_network_watch_silence(tcp->control, false);
    if (!error)
        error = cfio_hub_watch(hub, tcp->control, EPOLLIN, &tcp->control_watch);
    return error ? error : cfio_hub_watch(hub, tcp->lifeline, EPOLLIN, &tcp->lifeline_watch);
}

static void hang_up(struct cfio_peer *peer)
{
    struct tcp_peer *tcp = tcp_of(peer);

    cfio_hub_unwatch(peer->hub, tcp->control);
    cfio_hub_unwatch(peer->hub, tcp->lifeline);
    cfio_fd_close(&tcp->control);
    cfio_fd_close(&tcp->lifeline);
    /* Other threads may be fetching from it. */
    (void)shutdown(tcp->data, SHUT_RDWR);
}

static void free_peer(struct cfio_peer *peer)
{
    struct tcp_peer *tcp = tcp_of(peer);

    cfio_fd_close(&tcp->data);
    pthread_mutex_destroy(&tcp->data_lock);
    free(tcp);
}

static size_t push(struct cfio_peer *peer, const void *data, size_t bytes)
{
    struct tcp_peer *tcp = tcp_of(peer);
    ssize_t sent = send(tcp->control, data, bytes, MSG_NOSIGNAL);
    size_t taken = (size_t)MAX(sent, 0); /* a broken socket has an event of its own */

    if (tcp->awaits_room != (taken < bytes)) {
        tcp->awaits_room = taken < bytes;
        struct epoll_event event = {EPOLLIN | (taken < bytes ? EPOLLOUT : 0),
                                    {&tcp->control_watch}};
        if (epoll_ctl(peer->hub->epoll_fd, EPOLL_CTL_MOD, tcp->control, &event))
            (void)shutdown(tcp->control, SHUT_RDWR);
    }
    return taken;
}

static int by_peer(const void *left, const void *right)
{
    const struct cfio_fetch *a = *(struct cfio_fetch *const *)left;
    const struct cfio_fetch *b = *(struct cfio_fetch *const *)right;

    if (a->peer != b->peer)
        return (uintptr_t)a->peer < (uintptr_t)b->peer ? -1 : 1;
    return (a > b) - (a < b);
}

static size_t count_of_first_peer(struct cfio_fetch *const *fetches, size_t count)
{
    size_t same = 1;

    while (same < count && fetches[same]->peer == fetches[0]->peer)
        same++;
    return same;
}

/* Takes the peer's data lock. */
static void request(struct cfio_fetch *const *fetches, size_t count)
{
    struct tcp_peer *tcp = tcp_of(fetches[0]->peer);
    struct cfio_ref refs[CFIO_TCP_REFS_AT_ONCE];

    for (size_t i = 0; i < count; i++)
        refs[i] = fetches[i]->ref;
    pthread_mutex_lock(&tcp->data_lock);
    if (!tcp->data_error)
        tcp->data_error =
            cfio_socket_send(tcp->data, refs, count * sizeof *refs, NULL, CFIO_DEADLINE_NEVER);
}

/* Releases the peer's data lock. */
static int collect(struct cfio_fetch *const *fetches, size_t count)
{
    struct tcp_peer *tcp = tcp_of(fetches[0]->peer);
    int error = tcp->data_error;

    for (size_t i = 0; i < count && !error; i++)
        error = cfio_socket_receive(tcp->data, fetches[i]->spare, fetches[i]->ref.bytes, NULL,
                                    CFIO_DEADLINE_NEVER);
    tcp->data_error = error;
    pthread_mutex_unlock(&tcp->data_lock);
    return error;
}

/* All peers send at once. Sorting them gives every thread the same order of locks. */
static int fetch_window(struct cfio_fetch **window, size_t count)
{
    int error = 0;

    qsort((void *)window, count, sizeof(struct cfio_fetch *), by_peer);
    for (size_t at = 0, same; at < count; at += same)
        request(window + at, same = count_of_first_peer(window + at, count - at));
    for (size_t at = 0, same; at < count; at += same)
        if (collect(window + at, same = count_of_first_peer(window + at, count - at)))
            error = -ECONNRESET;
    return error;
}

static int fetch(struct cfio_hub *hub, struct cfio_fetch *fetches, size_t count)
{
    struct cfio_fetch *window[CFIO_TCP_REFS_AT_ONCE];
    int error = 0;

    (void)hub;
    for (size_t at = 0; at < count && !error;) {
        size_t held = 0;

        for (; at < count && held < CFIO_COUNT(window); at++)
            if (fetches[at].peer->backend == &cfio_tcp_backend && fetches[at].ref.bytes)
                window[held++] = &fetches[at];
        error = fetch_window(window, held);
    }
    return error;
}

const struct cfio_backend cfio_tcp_backend = {
    .name = "tcp",
    .counter = CFIO_COUNTER_LINKS_TCP,
    .connect = cfio_tcp_connect,
    .send = cfio_tcp_send,
    .read = cfio_tcp_read,
    .close = cfio_tcp_close,
    .accept = accept_peer,
    .hang_up = hang_up,
    .push = push,
    .fetch = fetch,
    .free = free_peer,
};
