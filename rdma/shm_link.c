/* The connecting end of a link within a host. */
#include "rdma/dial.h"
#include "rdma/region.h"
#include "rdma/shm.h"
#include "rdma/socket.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

/* How long a link that never has to wait may go on without noticing the hub's death. */
#define CHECK_EVERY_NS CFIO_NS_PER_S

struct shm_link {
    struct cfio_link link;
    struct cfio_shm_pair *pair;
    struct cfio_shm_commons *commons;
    int socket;
    int bell;
    int64_t checked_ns;
    bool hub_is_gone;
};

static struct shm_link *shm_of(struct cfio_link *link)
{
    return CFIO_CONTAINER(link, struct shm_link, link);
}

static int map_commons(struct shm_link *shm, int fd)
{
    if (shm->bell < 0)
        return -EMFILE; /* the kernel drops descriptors that do not fit */
    if (!cfio_memory_is_sound(fd, sizeof *shm->commons))
        return -EPROTO;
    shm->commons = cfio_memory_map(fd, 0, sizeof *shm->commons, PROT_READ | PROT_WRITE);
    if (!shm->commons || mprotect(shm->commons->board, CFIO_LINK_BOARD_BYTES, PROT_READ))
        return -errno;
    shm->link.board = shm->commons->board;
    return 0;
}

static int exchange_memory(struct shm_link *shm, struct cfio_request *request)
{
    int pair_fd = cfio_memory_create("cfioshim-link", sizeof *shm->pair);
    int given[] = {pair_fd, request->region_bytes ? cfio_region.fd : -1};
    int taken[] = {-1, -1};
    struct cfio_welcome welcome;

    if (pair_fd < 0)
        return pair_fd;
    request->purpose = CFIO_PURPOSE_SHM;
    shm->pair = cfio_memory_map(pair_fd, 0, sizeof *shm->pair, PROT_READ | PROT_WRITE);
    int error =
        shm->pair ? cfio_dial_request(shm->socket, request, given, &welcome, taken) : -errno;
    shm->bell = taken[CFIO_SHM_BELL_FD];
    if (!error)
        error = map_commons(shm, taken[CFIO_SHM_COMMONS_FD]);
    cfio_fd_close(&taken[CFIO_SHM_COMMONS_FD]);
    cfio_fd_close(&pair_fd);
    return error;
}

int cfio_shm_connect(const struct cfio_hub_address *address, struct cfio_request *request,
                     struct cfio_link **link)
{
    struct shm_link *shm = malloc(sizeof *shm);

    if (!shm)
        return -ENOMEM;
    *shm = (struct shm_link){
        .socket = cfio_dial_local(address), .bell = -1, .checked_ns = cfio_now_ns()};
    int error = shm->socket < 0 ? shm->socket : exchange_memory(shm, request);
    if (error)
        cfio_shm_close(&shm->link);
    else
        *link = &shm->link;
    return error;
}

void cfio_shm_close(struct cfio_link *link)
{
    struct shm_link *shm = shm_of(link);

    cfio_memory_unmap(shm->commons, sizeof *shm->commons);
    cfio_memory_unmap(shm->pair, sizeof *shm->pair);
    cfio_fd_close(&shm->bell);
    cfio_fd_close(&shm->socket);
    free(shm);
}

/* Rings if the hub rests. Only the first link to see that pays for it. */
static void wake_hub(struct shm_link *shm)
{
    if (shm->commons->state != CFIO_HUB_RUNS &&
        atomic_exchange(&shm->commons->state, CFIO_HUB_RUNS) != CFIO_HUB_RUNS)
        (void)eventfd_write(shm->bell, 1); /* fails only if it has been rung 2^64 times */
}

void cfio_shm_herald(struct cfio_link *link)
{
    struct shm_link *shm = shm_of(link);

    shm->commons->herald = sched_getcpu() + 1;
    wake_hub(shm);
}

static void read_socket(struct shm_link *shm)
{
    char wakeups[64];
    ssize_t got = cfio_socket_read(shm->socket, wakeups, sizeof wakeups, NULL);

    if (got < 0 && got != -EAGAIN)
        shm->hub_is_gone = true;
}

static size_t held(const struct cfio_ring *ring)
{
    return ring->written - ring->taken;
}

/* Sleeps until the hub has changed something. `need` has been set and the ring checked since. */
static int await_hub(struct shm_link *shm, int64_t deadline_ns, int wake_fd)
{
    struct pollfd fds[] = {{shm->socket, POLLIN, 0}, {wake_fd, POLLIN, 0}};

    if (held(&shm->pair->to_hub) || shm->pair->backlogged)
        wake_hub(shm);
    int error = cfio_fd_poll(fds, CFIO_COUNT(fds), deadline_ns);
    if (error)
        return error;
    if (fds[1].revents)
        return -EINTR;
    read_socket(shm);
    return 0;
}

static int await_room(struct shm_link *shm, size_t bytes)
{
    struct cfio_ring *ring = &shm->pair->to_hub;
    int error = 0;

    while (!error && !shm->hub_is_gone && held(ring) > CFIO_RING_BYTES - bytes) {
        shm->pair->need = CFIO_LINK_NEEDS_ROOM;
        if (held(ring) > CFIO_RING_BYTES - bytes)
            error = await_hub(shm, CFIO_DEADLINE_NEVER, -1);
        shm->pair->need = CFIO_LINK_NEEDS_NOTHING;
    }
    return shm->hub_is_gone ? -ECONNRESET : error;
}

int cfio_shm_send(struct cfio_link *link, struct cfio_frame frame, const void *message)
{
    struct shm_link *shm = shm_of(link);
    struct cfio_ring *ring = &shm->pair->to_hub;
    struct cfio_shm_header header = {.frame = frame};
    uint64_t at = ring->written;
    int error = await_room(shm, sizeof header + frame.bytes);

    if (error)
        return error;
    cfio_ring_put(ring, at + sizeof header, message, frame.bytes);
    header.ticket = shm->commons->next_ticket++;
    cfio_ring_put(ring, at, &header, sizeof header);
    ring->written = at + sizeof header + frame.bytes; /* pairs with the load in gather_from */
    if (held(ring) >= CFIO_RING_BYTES / 2)
        wake_hub(shm);
    return 0;
}

int cfio_shm_settle(struct cfio_link *link)
{
    struct shm_link *shm = shm_of(link);
    int64_t now_ns = cfio_now_ns();

    /* The first write of an output step is often followed closely by its commit. */
    if (held(&shm->pair->to_hub) && shm->commons->state == CFIO_HUB_SLEEPS)
        cfio_shm_herald(link);
    if (now_ns - shm->checked_ns > CHECK_EVERY_NS) {
        shm->checked_ns = now_ns;
        read_socket(shm);
    }
    return shm->hub_is_gone ? -ECONNRESET : 0;
}

static int take_bytes(struct shm_link *shm, size_t bytes)
{
    struct cfio_ring *ring = &shm->pair->to_link;

    if (bytes > CFIO_RING_BYTES)
        return -EPROTO;
    void *room = cfio_fifo_reserve(&shm->link.inbox, bytes);
    if (!room)
        return -ENOMEM;
    cfio_ring_get(ring, ring->taken, room, bytes);
    shm->link.inbox.end += bytes;
    ring->taken += bytes; /* pairs with the load in room_to_link */
    if (shm->pair->backlogged)
        wake_hub(shm);
    return 0;
}

int cfio_shm_read(struct cfio_link *link, int64_t deadline_ns, int wake_fd)
{
    struct shm_link *shm = shm_of(link);
    struct cfio_shm_pair *pair = shm->pair;
    int error = 0;

    while (!error) {
        /* What the hub still holds has been sent too, so even a poll must wait for it. */
        bool more_is_due = pair->backlogged;
        size_t bytes = held(&pair->to_link);

        if (bytes)
            return take_bytes(shm, bytes);
        if (shm->hub_is_gone)
            return -ECONNRESET;
        if (!more_is_due && deadline_ns == CFIO_DEADLINE_NOW)
            return -EAGAIN;
        pair->need = CFIO_LINK_NEEDS_BYTES;
        /* The flag outlasts the last bytes by a moment, so it is checked again like the ring. */
        if (!held(&pair->to_link) && pair->backlogged == more_is_due)
            error = await_hub(shm, more_is_due ? CFIO_DEADLINE_NEVER : deadline_ns, wake_fd);
        pair->need = CFIO_LINK_NEEDS_NOTHING;
    }
    return error;
}
