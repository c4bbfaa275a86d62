/*
 * The owner's order: one queue of tasks for each file. The loop appends; workers take a file, do
 * tasks from its head, and give it back. Everything here needs cfio_queue_lock.
 */
#pragma once

#include "common/stats.h"
#include "server/alloc.h"
#include "server/caller.h"

#include <pthread.h>

/* libnetcdf is not thread-safe, so replay has one thread and a lane of its own. */
enum cfio_lane {
    CFIO_LANE_EXTENTS = CFIO_STREAM_EXTENTS,
    CFIO_LANE_REPLAY = CFIO_STREAM_REPLAY,
    CFIO_LANE_COUNT,
};

/* The owner's end of a stream. It lives until its closing task is done. */
struct cfio_owned {
    struct cfio_plan plan;
    struct cfio_queue *file;
    char *path; /* resolved, as it was at the open */
    int fd;
    int failure;
    bool changed; /* the loop's: it has had a write, a record or a resize */
    int64_t counters[CFIO_STREAM_COUNTERS];
    struct cfio_caller *drafter; /* the loop's: the client, while it has a draft at `draft` */
    struct cfio_ref draft;
    struct cfio_replay *replay; /* the replay thread's, like the next */
    uint32_t draft_done_bytes;  /* after its head */
    UT_hash_handle hh;          /* in the table of open streams */
};

/* Tells the ledger when the last of some queues has got this far. */
struct cfio_drain {
    uint64_t id;
    int remaining;
};

struct cfio_task {
    struct cfio_message message; /* without its tail */
    struct cfio_owned *stream;   /* null for a drain */
    struct cfio_caller *caller;  /* if it staged a piece, or waits for a reply */
    struct cfio_drain *drain;
    struct cfio_task *prev, *next;
};

struct cfio_queue {
    struct cfio_identity identity;
    struct cfio_task *tasks;
    int streams;
    int open_streams;               /* the loop's, like the next */
    bool is_crowded;                /* several have been open at once */
    bool taken;                     /* by a worker */
    bool ready;                     /* in its lane's list */
    _Atomic bool has_other_writers; /* the program may write to the file itself, at any moment */
    bool cancelled;                 /* its fence will never open, so it must stay as it is */

    /* A head of writes lingers until due_ns, so that its neighbours' pieces can join it. */
    int64_t due_ns, lingering_since_ns;
    int pressing; /* tasks that may not linger: someone may be waiting for them */

    /* The size, from the descriptors: at least `floor`, and just that while a shrink is queued. */
    int64_t floor;
    int shrinks;

    struct cfio_queue *prev, *next;
    UT_hash_handle hh;
};

extern pthread_mutex_t cfio_queue_lock;

/* Finds or makes the file, for one more stream. The volume is this host's device number. */
struct cfio_queue *cfio_queue_join(const struct cfio_identity *identity);

/* Undoes that. Only a worker that has taken the file calls it. */
void cfio_queue_leave(struct cfio_queue *file);

void cfio_queue_append(struct cfio_owned *stream, struct cfio_caller *caller,
                       const struct cfio_message *message);

/* Carries out CFIO_OP_DRAIN, as far as the queues go. */
void cfio_queue_drain(const struct cfio_message *request);

/* Ends all lingering. */
void cfio_queue_hurry(void);

/* The ledger's word on the horizons that fences wait for. */
void cfio_queue_reached(uint64_t horizon);
void cfio_queue_doomed(uint64_t horizon);

/*
 * Sleeps until a file of the lane has work, and takes it with some tasks off its head: several
 * writes or records of one stream, or one other task.
 */
struct cfio_task *cfio_queue_take(enum cfio_lane lane, struct cfio_queue **file);

/* Gives the file back, and frees the tasks. */
void cfio_queue_give_back(struct cfio_queue *file, struct cfio_task *done);
