/*
 * Links within a host. A Unix socket hands over the memory, wakes the link and tells each end of
 * the other's death; an eventfd, the bell, wakes the hub.
 *
 * Whoever is about to sleep says so and then looks at the rings again; whoever changes a ring then
 * looks for a sleeper. That needs all the atomics here to be sequentially consistent.
 */
#pragma once

#include "rdma/backend.h"

#include <stdatomic.h>
#include <string.h>

#define CFIO_RING_BYTES       (64 * CFIO_KIB)
#define CFIO_CACHE_LINE_BYTES 64

/* One producer and one consumer. The positions only grow, and neither end trusts the other's. */
struct cfio_ring {
    _Alignas(CFIO_CACHE_LINE_BYTES) _Atomic uint64_t written;
    _Alignas(CFIO_CACHE_LINE_BYTES) _Atomic uint64_t taken;
    _Alignas(CFIO_CACHE_LINE_BYTES) unsigned char bytes[CFIO_RING_BYTES];
};

static inline void cfio_ring_put(struct cfio_ring *ring, uint64_t at, const void *from,
                                 size_t bytes)
{
    size_t start = at % CFIO_RING_BYTES, first = MIN(bytes, CFIO_RING_BYTES - start);

    memcpy(ring->bytes + start, from, first);
    memcpy(ring->bytes, (const char *)from + first, bytes - first);
}

static inline void cfio_ring_get(const struct cfio_ring *ring, uint64_t at, void *to, size_t bytes)
{
    size_t start = at % CFIO_RING_BYTES, first = MIN(bytes, CFIO_RING_BYTES - start);

    memcpy(to, ring->bytes + start, first);
    memcpy((char *)to + first, ring->bytes, bytes - first);
}

/* Precedes each message on its way to the hub. */
struct cfio_shm_header {
    uint64_t ticket;
    struct cfio_frame frame;
};

enum cfio_link_need {
    CFIO_LINK_NEEDS_NOTHING,
    CFIO_LINK_NEEDS_ROOM,
    CFIO_LINK_NEEDS_BYTES
};

/* The memory that a link shares with its peer. */
struct cfio_shm_pair {
    _Atomic uint32_t need;       /* what the link sleeps for */
    _Atomic uint32_t backlogged; /* the hub holds bytes that did not fit */
    struct cfio_ring to_hub, to_link;
};

enum cfio_hub_state {
    CFIO_HUB_RUNS,
    CFIO_HUB_NAPS,
    CFIO_HUB_SLEEPS
};

/* The memory that a hub shares with all links on its host. */
struct cfio_shm_commons {
    unsigned char board[CFIO_LINK_BOARD_BYTES]; /* whole pages, which links map read-only */
    _Alignas(CFIO_CACHE_LINE_BYTES) _Atomic uint64_t next_ticket;
    _Alignas(CFIO_CACHE_LINE_BYTES) _Atomic uint32_t state;
    _Atomic int32_t herald; /* one more than the processor of a link that has a request coming */
};

/* The descriptors of a request, and of a welcome. */
enum {
    CFIO_SHM_PAIR_FD,
    CFIO_SHM_REGION_FD
};
enum {
    CFIO_SHM_COMMONS_FD,
    CFIO_SHM_BELL_FD
};

/* shm_link.c */
int cfio_shm_connect(const struct cfio_hub_address *address, struct cfio_request *request,
                     struct cfio_link **link);
int cfio_shm_send(struct cfio_link *link, struct cfio_frame frame, const void *message);
int cfio_shm_read(struct cfio_link *link, int64_t deadline_ns, int wake_fd);
void cfio_shm_herald(struct cfio_link *link);
int cfio_shm_settle(struct cfio_link *link);
void cfio_shm_close(struct cfio_link *link);

/* shm_hub.c. Every hub has this part, for the tickets and the board. */
int cfio_shm_hub_open(struct cfio_hub *hub);

/* Accepts null. */
void cfio_shm_hub_close(struct cfio_shm_hub *shm);

uint64_t cfio_shm_hub_ticket(struct cfio_shm_hub *shm);

/* Tells the links that the hub is about to wait. Returns false if it has work instead. */
bool cfio_shm_hub_rest(struct cfio_shm_hub *shm, enum cfio_hub_state state);

void cfio_shm_hub_rise(struct cfio_shm_hub *shm);

/* Whether a link has just heralded a request, so that the hub had better not rest. */
bool cfio_shm_hub_is_expectant(struct cfio_shm_hub *shm, int64_t now_ns);

/* Enters the published messages whose tickets were taken before this call. */
void cfio_shm_hub_gather(struct cfio_shm_hub *shm);
