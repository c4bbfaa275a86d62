/*
 * What a back end provides, and what link.c and hub.c provide to it. Back ends move bytes; the
 * frames, the hub's order and its queues are the same for all.
 */
#pragma once

#include "common/stats.h"
#include "rdma/descriptor.h"
#include "rdma/fifo.h"
#include "rdma/protocol.h"

#include <pthread.h>
#include <sys/types.h>

#define CFIO_CONTAINER(pointer, type, member)                                                      \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

struct cfio_visitor;

/* Operations marked optional may be null. */
struct cfio_backend {
    const char *name;
    enum cfio_counter counter;

    /* The connecting end. -ECONNRESET from `connect` is worth another try. */
    int (*connect)(const struct cfio_hub_address *address, struct cfio_request *request,
                   struct cfio_link **link);
    int (*send)(struct cfio_link *link, struct cfio_frame frame, const void *message);
    /* Adds to the inbox, or gives -EAGAIN at the deadline, or -EINTR for `wake_fd` (-1: none). */
    int (*read)(struct cfio_link *link, int64_t deadline_ns, int wake_fd);
    /* Optional: without it, a frame goes to the hub and back. */
    int (*settle)(struct cfio_link *link);
    /* Optional, and for any thread. */
    void (*herald)(struct cfio_link *link);
    void (*close)(struct cfio_link *link);

    /*
     * The serving end, in the hub's thread. `accept` takes what it keeps from the visitor. Once it
     * has set `peer`, the hub frees that, also after an error.
     */
    int (*accept)(struct cfio_hub *hub, struct cfio_visitor *visitor, struct cfio_peer **peer);
    /* Stops all events for a peer, and lets its link know. */
    void (*hang_up)(struct cfio_peer *peer);

    /* In any thread. `push` holds the peer's lock and returns how many bytes it took. */
    size_t (*push)(struct cfio_peer *peer, const void *data, size_t bytes);
    /* Skips the fetches of other back ends. The references have been checked. */
    int (*fetch)(struct cfio_hub *hub, struct cfio_fetch *fetches, size_t count);
    void (*free)(struct cfio_peer *peer);
};

extern const struct cfio_backend cfio_shm_backend, cfio_tcp_backend, cfio_verbs_backend;

extern struct cfio_link_config cfio_link_config;

/* Why this process cannot use verbs although `auto` wanted to, or null. */
extern const char *_Atomic cfio_verbs_obstacle;

/* The start of each back end's own link. */
struct cfio_link {
    const struct cfio_backend *backend;
    const void *board;
    int hub_rank;
    struct cfio_fifo inbox; /* frames from the hub; the last may be incomplete */
    bool unsettled;
    int misses;      /* how often in a row polling for a reply was in vain */
    int sleeps_left; /* until it is tried again */
    int error;       /* once set, nothing more is sent or read */
};

/* Prints why a link broke while its hub may still be running. Returns -ECONNRESET. */
int cfio_link_lost(struct cfio_link *link, const char *why);

/* The start of each back end's own peer. */
struct cfio_peer {
    const struct cfio_backend *backend;
    struct cfio_hub *hub;
    void *context;
    int rank;
    uint64_t region_bytes;
    uint64_t block_bytes;

    /* The hub's thread alone uses these. */
    struct cfio_peer *prev, *next;
    struct cfio_fifo inbox; /* an incomplete frame from a network */
    bool heard;
    bool leaving;

    pthread_mutex_t lock; /* over the rest */
    struct cfio_fifo backlog;
    bool gone;
};

/* Something that the hub's thread waits for. */
struct cfio_watch {
    void (*ready)(struct cfio_watch *watch, uint32_t events);
};

struct cfio_hub {
    int epoll_fd;
    struct cfio_door *door;
    struct cfio_shm_hub *shm;
    struct cfio_verbs_hub *verbs; /* null without a device */
    struct cfio_peer *peers;
    struct cfio_peer *leavers;
    struct cfio_fifo entries;  /* this round's events */
    struct cfio_fifo messages; /* and their bytes */
    int64_t nap_until_ns;
    int error; /* once set, the hub has failed */
};

int cfio_hub_watch(struct cfio_hub *hub, int fd, uint32_t events, struct cfio_watch *watch);

void cfio_hub_unwatch(struct cfio_hub *hub, int fd);

/* Adds a new peer, of which the back end has set only its own part. */
void cfio_hub_admit(struct cfio_hub *hub, struct cfio_peer *peer,
                    const struct cfio_backend *backend, const struct cfio_request *request);

/* Adds a message to this round and returns the room for it, or null if the hub has failed. */
void *cfio_hub_enter(struct cfio_peer *peer, uint64_t ticket, size_t bytes);

/* Takes bytes that came from a network, and gives the complete messages their places. */
void cfio_peer_received(struct cfio_peer *peer, const void *data, size_t bytes);

/* Pushes what was queued, when there is room again. */
void cfio_peer_flush(struct cfio_peer *peer);

/* Prints why a link broke while its process may still be running. */
void cfio_peer_lost(const struct cfio_peer *peer, const char *why);

/* The peer's last event follows what it has sent. `why` is null if it simply left. */
void cfio_peer_drop(struct cfio_peer *peer, const char *why);
