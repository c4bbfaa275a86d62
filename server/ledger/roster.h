/* The streams that are open or still landing, and the program's own descriptors, by inode. */
#pragma once

#include "rdma/board.h"
#include "rdma/wire.h"
#include "server/alloc.h"

struct cfio_enrolled {
    struct cfio_plan plan;
    int client;       /* that opened it */
    bool closed;      /* and still landing */
    uint64_t told_at; /* when, in the count of commits, the program got its failure; or zero */
    struct cfio_enrolled *prev, *next; /* on the same inode */
    UT_hash_handle hh;
};

void cfio_roster_start(struct cfio_board *board);

/* Adds a stream. If its file has one already, the plan takes over that one's layout. */
enum cfio_refusal cfio_roster_enroll(struct cfio_plan *plan, int client);

/* Removes and frees a stream, unless it is null. */
void cfio_roster_retire(struct cfio_enrolled *stream);

struct cfio_enrolled *cfio_roster_find(uint64_t stream);

/* The list of an inode's streams. */
const struct cfio_enrolled *cfio_roster_streams(uint64_t inode);

void cfio_roster_hold(uint64_t inode, int change);
bool cfio_roster_is_held(uint64_t inode);

/* Posts a message to each owner of a stream. */
void cfio_roster_post(const struct cfio_enrolled *stream, const struct cfio_message *message);

/* Has the owners close the replayed streams that a client has left open. */
void cfio_roster_abandon(int client);
