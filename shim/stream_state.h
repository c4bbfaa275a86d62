/* What the files that implement shim/stream.h share. The outbox's lock guards a stream. */
#pragma once

#include "shim/outbox.h"
#include "shim/stream.h"

struct cfio_stream {
    struct cfio_plan plan;
    struct cfio_file_stats *stats;
    int failure;
    uint64_t foreseen_ns; /* goes with the next record */
    bool is_unbuffered;
    bool fenced;     /* this rank's changes can no longer overtake an earlier commit */
    bool has_fences; /* in its owners' queues, at any time so far */
    int64_t counters[CFIO_STREAM_COUNTERS]; /* the lead keeps those of a shared stream */

    /* See shim/stream_local.h. */
    struct cfio_series *series;
    _Atomic bool is_local;
    bool wrote_locally; /* since the last fsync */
    int fd;             /* or -1 */
    char path[];        /* as the program spelled it */
};

/* Unique in the job, for a stream or a commit. */
uint64_t cfio_stream_new_id(void);

/* Gives a local stream an owner, which finds the file at `path`. Returns whether one took it. */
bool cfio_stream_reopen(struct cfio_stream *stream, const char *path);

/* Tells the stream's series of a call that began at `begin_ns`, from cfio_series_clock. */
void cfio_stream_account(const struct cfio_stream *stream, enum cfio_series_call call,
                         int64_t begin_ns, int64_t bytes);

/* Seals the client's draft, if it has one. Comes before any other message or reservation. */
void cfio_stream_seal(void);

/* Does that, and gives the channel to the owner of a block. Blocks 0 to owners - 1 have one each.
 */
struct cfio_channel *cfio_stream_owner(const struct cfio_stream *stream, uint64_t block);

/* Keeps the first failure, which is on its way to the program. */
void cfio_stream_note(struct cfio_stream *stream, int failure);

/* Has owners `first` and on, below `end`, hold back until the commits so far have landed. */
void cfio_stream_fence(struct cfio_stream *stream, uint32_t first, uint32_t end);

/* Whether the stream's next change would destroy old contents ahead of earlier commits. */
static inline bool cfio_stream_needs_fence(const struct cfio_stream *stream)
{
    return stream->plan.had_contents && !stream->fenced;
}

/* Called before each change to the file. */
void cfio_stream_fence_once(struct cfio_stream *stream);

/* Releases the lock, and returns the failure. */
int cfio_stream_unlock(const struct cfio_stream *stream);

/* Ends a call that changed the file: gives the changes their place in the order. */
void cfio_stream_finish(struct cfio_stream *stream);

/* Asks every owner. Returns the largest value, and all the flags, of their replies. */
struct cfio_message cfio_stream_ask_owners(struct cfio_stream *stream, struct cfio_message message);

/* The owners' and the ledger's part of cfio_stream_commit, under the lock. */
void cfio_stream_commit_locked(struct cfio_stream *stream, unsigned flags);
