/* The hub's side of the handshake in protocol.h. It never waits for a visitor. */
#pragma once

#include "rdma/backend.h"

/* A connection that is not yet a peer. */
struct cfio_visitor {
    int fd;                      /* -1 once it is dismissed or taken */
    int passed[CFIO_PASSED_FDS]; /* that came with the request */
    struct cfio_request request;
    /* For the back end to fill. */
    struct cfio_welcome welcome;
    const int *given;

    /* The door's own. */
    struct cfio_door *door;
    struct cfio_watch watch;
    struct cfio_visitor **list, *prev, *next;
    int64_t deadline_ns;
    bool is_local;
    enum {
        CFIO_VISITOR_KNOCKS,
        CFIO_VISITOR_REQUESTS,
        CFIO_VISITOR_PARKED
    } stage;
    size_t received;
    struct cfio_knock knock;
};

/* Starts to listen, and fills the address. */
int cfio_door_open(struct cfio_hub *hub, struct cfio_hub_address *address);

/* Accepts null. */
void cfio_door_close(struct cfio_door *door);

/* When the door next needs a sweep. */
int64_t cfio_door_deadline(const struct cfio_door *door);

/* Frees the visitors that are done or overdue. No event may be pending for them. */
void cfio_door_sweep(struct cfio_door *door);

/* Returns the visitor's socket, which the door no longer watches or closes. */
int cfio_visitor_take(struct cfio_visitor *visitor);

/* Another socket of the same TCP link, or null. */
struct cfio_visitor *cfio_visitor_find_parked(const struct cfio_visitor *visitor,
                                              enum cfio_purpose purpose);
