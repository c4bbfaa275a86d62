/* The other end of a link, as a server sees it: who it is, and how to answer it. */
#pragma once

#include "rdma/wire.h"

struct cfio_caller {
    struct cfio_peer *peer;
    enum cfio_link_role role;
    int index; /* among the clients, or among the servers */
    _Atomic int references;
    struct cfio_caller *prev, *next; /* among the callers with its role */
};

/* The loop calls these three. It holds one reference from the first event to the last. */
struct cfio_caller *cfio_caller_of(struct cfio_peer *peer);
void cfio_caller_greet(struct cfio_caller *caller, const struct cfio_message *hello);
void cfio_caller_leave(struct cfio_caller *caller);

/* The rest may be called from any thread, with or without the queues' lock. */

struct cfio_caller *cfio_caller_keep(struct cfio_caller *caller);
void cfio_caller_drop(struct cfio_caller *caller);

/* A caller that is gone is passed over: the loop deals with its departure. */
void cfio_caller_send(struct cfio_caller *caller, const struct cfio_message *message);

#define CFIO_REPLY(caller, ...) cfio_caller_send(caller, &CFIO_MESSAGE(CFIO_OP_REPLY, __VA_ARGS__))

void cfio_caller_broadcast(enum cfio_link_role role, const struct cfio_message *message);

/* Counts a reason (+1), or its end (-1), for the writers of a file to check with us. */
void cfio_caller_alert(uint64_t inode, int change);

/* Gathers the releases of one caller's pieces into few messages. It starts as zeros. */
struct cfio_releases {
    struct cfio_caller *caller;
    struct cfio_message message;
    uint64_t offsets[256];
};

void cfio_releases_add(struct cfio_releases *releases, struct cfio_caller *caller,
                       const struct cfio_ref *ref);
void cfio_releases_send(struct cfio_releases *releases);
