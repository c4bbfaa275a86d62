/* The serving end of links within a host. */
#include "rdma/door.h"
#include "rdma/shm.h"
#include "rdma/socket.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <utlist.h>

/* A region is sparse and may be huge, so only the windows in use take address space. */
#define WINDOW_BYTES (16 * CFIO_MIB)

/* Long enough for a small file's calls between its open and its close. */
#define EXPECTANT_NS 200000

struct shm_peer {
    struct cfio_peer peer;
    struct cfio_watch watch;
    struct shm_peer *prev, *next;
    struct cfio_shm_pair *pair;
    int socket;
    int region_fd;
    size_t window_count;
    unsigned char *_Atomic windows[];
};

struct cfio_shm_hub {
    struct cfio_watch bell_watch;
    struct cfio_shm_commons *commons;
    int fds[CFIO_PASSED_FDS];
    struct shm_peer *peers;
    int64_t expectant_until_ns;
};

static struct shm_peer *shm_of(struct cfio_peer *peer)
{
    return CFIO_CONTAINER(peer, struct shm_peer, peer);
}

/* The bell is edge-triggered, and so never needs reading. */
static void bell_ready(struct cfio_watch *watch, uint32_t events)
{
    (void)watch;
    (void)events;
}

int cfio_shm_hub_open(struct cfio_hub *hub)
{
    struct cfio_shm_hub *shm = hub->shm = calloc(1, sizeof *shm);

    if (!shm)
        return -ENOMEM;
    int memory = cfio_memory_create("cfioshim-hub", sizeof *shm->commons);
    int bell = cfio_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    shm->fds[CFIO_SHM_COMMONS_FD] = memory;
    shm->fds[CFIO_SHM_BELL_FD] = bell;
    if (memory < 0 || bell < 0)
        return MIN(memory, bell);
    shm->commons = cfio_memory_map(memory, 0, sizeof *shm->commons, PROT_READ | PROT_WRITE);
    if (!shm->commons)
        return -errno;
    shm->bell_watch.ready = bell_ready;
    return cfio_hub_watch(hub, bell, EPOLLIN | EPOLLET, &shm->bell_watch);
}

void cfio_shm_hub_close(struct cfio_shm_hub *shm)
{
    if (!shm)
        return;
    cfio_memory_unmap(shm->commons, sizeof *shm->commons);
    for (int i = 0; i < CFIO_PASSED_FDS; i++)
        cfio_fd_close(&shm->fds[i]);
    free(shm);
}

void *cfio_hub_board(struct cfio_hub *hub)
{
    return hub->shm->commons->board;
}

uint64_t cfio_shm_hub_ticket(struct cfio_shm_hub *shm)
{
    return shm->commons->next_ticket++;
}

static size_t room_to_link(const struct cfio_shm_pair *pair)
{
    uint64_t held = pair->to_link.written - pair->to_link.taken;

    return held < CFIO_RING_BYTES ? CFIO_RING_BYTES - held : 0;
}

static bool can_flush(const struct cfio_shm_pair *pair)
{
    return pair->backlogged && room_to_link(pair);
}

bool cfio_shm_hub_rest(struct cfio_shm_hub *shm, enum cfio_hub_state state)
{
    struct shm_peer *peer;

    shm->commons->state = state;
    DL_FOREACH (shm->peers, peer)
        if (peer->pair->to_hub.written != peer->pair->to_hub.taken || can_flush(peer->pair))
            return false;
    return true;
}

void cfio_shm_hub_rise(struct cfio_shm_hub *shm)
{
    shm->commons->state = CFIO_HUB_RUNS;
}

bool cfio_shm_hub_is_expectant(struct cfio_shm_hub *shm, int64_t now_ns)
{
    int32_t herald = shm->commons->herald ? atomic_exchange(&shm->commons->herald, 0) : 0;

    /* On the link's own processor, staying awake would only keep the request from being made. */
    if (herald)
        shm->expectant_until_ns = herald == sched_getcpu() + 1 ? 0 : now_ns + EXPECTANT_NS;
    return now_ns < shm->expectant_until_ns;
}

static void wake_link(struct shm_peer *peer, uint32_t need)
{
    /* A full socket has woken it already, and a closed one has its own event. */
    if (peer->pair->need == need &&
        atomic_compare_exchange_strong(&peer->pair->need, &need, CFIO_LINK_NEEDS_NOTHING))
        (void)send(peer->socket, "", 1, MSG_NOSIGNAL);
}

/* Returns false if the ring makes no sense. */
static bool gather_from(struct cfio_shm_hub *shm, struct shm_peer *peer, uint64_t end_ticket)
{
    struct cfio_ring *ring = &peer->pair->to_hub;
    struct cfio_shm_header header;
    uint64_t at = ring->taken, end = ring->written;

    if (at == end)
        return true;
    for (; at != end; at += sizeof header + header.frame.bytes) {
        cfio_ring_get(ring, at, &header, sizeof header);
        if (end - at > CFIO_RING_BYTES || header.frame.kind != CFIO_FRAME_MESSAGE ||
            !cfio_frame_is_valid(header.frame) || end - at < sizeof header + header.frame.bytes)
            return false;
        if (header.ticket >= end_ticket) {
            if (header.ticket >= shm->commons->next_ticket)
                return false;
            break;
        }
        void *room = cfio_hub_enter(&peer->peer, header.ticket, header.frame.bytes);
        if (!room)
            break;
        cfio_ring_get(ring, at + sizeof header, room, header.frame.bytes);
    }
    ring->taken = at; /* pairs with the loads in await_room */
    wake_link(peer, CFIO_LINK_NEEDS_ROOM);
    return true;
}

void cfio_shm_hub_gather(struct cfio_shm_hub *shm)
{
    uint64_t end_ticket = shm->commons->next_ticket;
    struct shm_peer *peer;

    DL_FOREACH (shm->peers, peer) {
        if (!gather_from(shm, peer, end_ticket))
            cfio_peer_drop(&peer->peer, "it sent a malformed frame");
        if (can_flush(peer->pair))
            cfio_peer_flush(&peer->peer);
    }
}

static size_t push(struct cfio_peer *base, const void *data, size_t bytes)
{
    struct shm_peer *peer = shm_of(base);
    struct cfio_shm_pair *pair = peer->pair;
    size_t room = room_to_link(pair), taken = MIN(bytes, room);

    /* Set before the bytes appear and cleared after, so that a link which takes them rings. */
    if (taken < bytes)
        pair->backlogged = true;
    cfio_ring_put(&pair->to_link, pair->to_link.written, data, taken);
    pair->to_link.written += taken; /* pairs with the load in cfio_shm_read */
    if (taken == bytes)
        pair->backlogged = false;
    wake_link(peer, CFIO_LINK_NEEDS_BYTES);
    /* The link may have made room just before the flag was set. */
    if (can_flush(pair))
        (void)eventfd_write(base->hub->shm->fds[CFIO_SHM_BELL_FD], 1);
    return taken;
}

/* A link sends nothing on its socket, so any event is its end. */
static void socket_ready(struct cfio_watch *watch, uint32_t events)
{
    (void)events;
    cfio_peer_drop(&CFIO_CONTAINER(watch, struct shm_peer, watch)->peer, NULL);
}

static int accept_peer(struct cfio_hub *hub, struct cfio_visitor *visitor,
                       struct cfio_peer **accepted)
{
    int pair_fd = visitor->passed[CFIO_SHM_PAIR_FD],
        *region_fd = &visitor->passed[CFIO_SHM_REGION_FD];
    size_t region_bytes = visitor->request.region_bytes;
    size_t windows = howmany(region_bytes, WINDOW_BYTES);

    if (!cfio_memory_is_sound(pair_fd, sizeof(struct cfio_shm_pair)) ||
        (region_bytes && !cfio_memory_is_sound(*region_fd, region_bytes)))
        return -EBADF;
    struct shm_peer *peer = calloc(1, sizeof *peer + windows * sizeof peer->windows[0]);
    if (!peer)
        return -ENOMEM;
    peer->pair = cfio_memory_map(pair_fd, 0, sizeof *peer->pair, PROT_READ | PROT_WRITE);
    if (!peer->pair) {
        free(peer);
        return -ENOMEM;
    }
    peer->window_count = windows;
    peer->region_fd = *region_fd;
    *region_fd = -1;
    peer->socket = cfio_visitor_take(visitor);
    peer->watch.ready = socket_ready;
    DL_APPEND(hub->shm->peers, peer);
    visitor->given = hub->shm->fds;
    *accepted = &peer->peer;
    return cfio_hub_watch(hub, peer->socket, EPOLLIN, &peer->watch);
}

static void hang_up(struct cfio_peer *base)
{
    struct shm_peer *peer = shm_of(base);

    DL_DELETE(base->hub->shm->peers, peer);
    cfio_hub_unwatch(base->hub, peer->socket);
    cfio_fd_close(&peer->socket);
}

static void free_peer(struct cfio_peer *base)
{
    struct shm_peer *peer = shm_of(base);

    for (size_t i = 0; i < peer->window_count; i++)
        cfio_memory_unmap(peer->windows[i], WINDOW_BYTES);
    cfio_memory_unmap(peer->pair, sizeof *peer->pair);
    cfio_fd_close(&peer->region_fd);
    free(peer);
}

static const unsigned char *map_window(struct shm_peer *peer, size_t index)
{
    unsigned char *window = peer->windows[index];

    if (window)
        return window;
    unsigned char *mapped =
        cfio_memory_map(peer->region_fd, index * WINDOW_BYTES, WINDOW_BYTES, PROT_READ);
    if (!mapped || atomic_compare_exchange_strong(&peer->windows[index], &window, mapped))
        return mapped;
    cfio_memory_unmap(mapped, WINDOW_BYTES); /* another thread was first */
    return window;
}

static int fetch(struct cfio_hub *hub, struct cfio_fetch *fetches, size_t count)
{
    (void)hub;
    for (struct cfio_fetch *one = fetches; one < fetches + count; one++) {
        if (one->peer->backend != &cfio_shm_backend)
            continue;
        const unsigned char *window = map_window(shm_of(one->peer), one->ref.offset / WINDOW_BYTES);
        if (!window)
            return -ENOMEM;
        one->data = window + one->ref.offset % WINDOW_BYTES;
    }
    return 0;
}

const struct cfio_backend cfio_shm_backend = {
    .name = "shm",
    .counter = CFIO_COUNTER_LINKS_SHM,
    .connect = cfio_shm_connect,
    .send = cfio_shm_send,
    .read = cfio_shm_read,
    .herald = cfio_shm_herald,
    .settle = cfio_shm_settle,
    .close = cfio_shm_close,
    .accept = accept_peer,
    .hang_up = hang_up,
    .push = push,
    .fetch = fetch,
    .free = free_peer,
};
