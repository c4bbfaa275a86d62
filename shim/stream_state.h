/* What the files that implement shim/stream.h share. The outbox's lock guards a stream. */
#pragma once

#include "shim/outbox.h"
#include "shim/stream.h"

struct cfio_stream {
    struct cfio_plan plan;
    struct cfio_file_stats *stats;
    int failure;
    uint64_t foreseen_ns; /* goes with the next record */
    bool fenced;          /* this rank's changes can no longer overtake an earlier commit */
};

/* Unique in the job, for a stream or a commit. */
uint64_t cfio_stream_new_id(void);

/* The channel to the owner of a block; blocks 0 to owners - 1 have one owner each. */
struct cfio_channel *cfio_stream_owner(const struct cfio_stream *stream, uint64_t block);

/* Keeps the first failure, which is on its way to the program. */
void cfio_stream_note(struct cfio_stream *stream, int failure);

/* Has owners `first` and on, below `end`, hold back until the commits so far have landed. */
void cfio_stream_fence(struct cfio_stream *stream, uint32_t first, uint32_t end);

/* Called before each change to the file. */
void cfio_stream_fence_once(struct cfio_stream *stream);

/* Releases the lock, and returns the failure. */
int cfio_stream_unlock(const struct cfio_stream *stream);

/* The same for a call that changed the file, once the changes have their place in the order. */
int cfio_stream_finish(struct cfio_stream *stream);

/* Asks every owner. Returns the largest value, and all the flags, of their replies. */
struct cfio_message cfio_stream_ask_owners(struct cfio_stream *stream, struct cfio_message message);

/* cfio_stream_commit, under the lock. */
void cfio_stream_commit_locked(struct cfio_stream *stream, unsigned flags);
