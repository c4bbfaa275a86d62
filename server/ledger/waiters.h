/* Those who wait at the ledger: for commits to land, for one file's owners, or for all servers. */
#pragma once

#include "server/caller.h"

struct cfio_waiter {
    struct cfio_caller *caller; /* may be null */
    void (*done)(const struct cfio_waiter *waiter);
    struct cfio_message reply; /* for `done` */
    uint64_t horizon;          /* the commits within it must have landed */

    /* The rest is set here. */
    bool one_file;
    uint64_t inode;
    uint64_t drain_id;
    uint32_t drains; /* owners that have not answered */
    uint64_t round;  /* of draining every server, which must be over */
    struct cfio_waiter *prev, *next;
};

/* A waiter on the heap, which keeps its caller. */
struct cfio_waiter *cfio_waiters_copy(struct cfio_waiter waiter);
void cfio_waiters_free(struct cfio_waiter *waiter);

void cfio_waiters_add(struct cfio_waiter waiter);

/* Also waits for the queues of one file, and for no other file's commits. */
void cfio_waiters_await_file(struct cfio_waiter waiter, uint64_t inode);

/* Also waits for every queue in the job. Waiters that come together share a round. */
void cfio_waiters_await_round(struct cfio_waiter waiter, unsigned drain_flags);

void cfio_waiters_drained(uint64_t id);

/* Whether a waiter covers the commit `number` of this inode with a horizon below `end`. */
bool cfio_waiters_rely_on(uint64_t number, uint64_t end, uint64_t inode);

/* Notes that a commit has ended. */
void cfio_waiters_reconsider(void);

/* Finishes the waiters that can be. Called after each event, so that `done` is never reentered. */
void cfio_waiters_review(void);
