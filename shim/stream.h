/*
 * A stream is one forwarded open of a file, from the open to the close. Streams on the same file
 * have the same owners and share one order. Any thread may call these functions, inside
 * cfio_call_begin.
 *
 * Unless they say otherwise they return the stream's *failure*: zero, or the first error that a
 * server met, as a positive errno value or a negative NetCDF status. It lasts until the close.
 * The caller must hand it to the program, because the job is no longer stopped for it. A dead
 * server ends the process with a message instead.
 */
#pragma once

#include "common/runs.h"
#include "common/stats.h"
#include "rdma/wire.h"
#include "shim/series.h"

struct cfio_stream;

struct cfio_stream_request {
    const char *path; /* as the program spelled it; the file exists by now */
    enum cfio_stream_kind kind;
    int ranks;                  /* that will share the stream */
    int owners;                 /* a hint, or zero */
    uint64_t stripe_bytes;      /* a hint, or zero */
    struct cfio_series *series; /* of extents, or null; see shim/stream_local.h */
    bool is_unbuffered; /* for a replay: others may rely on each record as soon as it returns */
    /* Optional work for the time that the owner takes. It may be called more than once. */
    void (*meanwhile)(void *context);
    void *context;
};

/* Call before making a file that is to get a stream, so that the servers wake meanwhile. */
void cfio_stream_herald(void);

/*
 * One rank opens a stream. Returns null, with a reason for cfio_stats_direct in `why`, if the
 * file is excluded or cannot be forwarded; the caller then steps aside (see shim/ledger.h).
 */
struct cfio_stream *cfio_stream_open(const struct cfio_stream_request *request, const char **why);

/* The other ranks join it with a copy of its plan. Null if `path` is another file to this rank. */
const struct cfio_plan *cfio_stream_plan(const struct cfio_stream *stream);
struct cfio_stream *cfio_stream_join(const struct cfio_plan *plan, const char *path,
                                     const char **why);

/* Every rank frees its end, after one of them has made the closing commit. */
void cfio_stream_free(struct cfio_stream *stream);

struct cfio_file_stats *cfio_stream_stats(const struct cfio_stream *stream);

/* Whether the client makes the stream's writes itself at present. */
bool cfio_stream_is_local(const struct cfio_stream *stream);

/* Whether this client has a replayed stream open. */
bool cfio_stream_any_replayed(void);

/* The failure as far as it is known, without waiting. A few loads while nothing has failed. */
int cfio_stream_failure(struct cfio_stream *stream);

/* Waits until every write that any rank has made to the file has landed. */
int cfio_stream_flush(struct cfio_stream *stream);

/* The same, before the real library writes to the file beside the stream. */
int cfio_stream_step_aside(struct cfio_stream *stream);

/*
 * Commits, with CFIO_COMMIT_* flags. One rank calls this, when all have entered the commit and
 * before any leaves. It waits for the landing only if CFIO_WAIT says so or the program holds a
 * descriptor on the file.
 */
int cfio_stream_commit(struct cfio_stream *stream, unsigned flags);

/*
 * If the file had contents, each rank's first write, record or shrink makes the owners wait for
 * all earlier commits. Call this on every rank after a collective shrink, which has done so.
 */
void cfio_stream_mark_fenced(struct cfio_stream *stream);

/* ---- Extents ---- */

/* Copies the next `bytes` of a write into staging. A cut may fall inside a value. */
typedef void cfio_fill_fn(void *context, void *to, size_t bytes);

/*
 * Writes `bytes` at the cursor, and advances it. Offsets must be non-negative and ascend over
 * those bytes. Counts them for the report.
 */
int cfio_stream_write(struct cfio_stream *stream, struct cfio_cursor *file, int64_t bytes,
                      cfio_fill_fn *fill, void *context);

/* The size that the file will have once the writes so far have landed. Does not wait for them. */
int cfio_stream_size(struct cfio_stream *stream, int64_t *size);

/* Grows or shrinks the file, in order. One rank calls this, as for a commit. */
int cfio_stream_resize(struct cfio_stream *stream, int64_t size);

/* Adds to one of CFIO_STREAM_COUNTERS shared counters, or sets it. Returns the old value. */
int64_t cfio_stream_counter(struct cfio_stream *stream, unsigned index, int64_t value, bool set);

/* ---- Replay: opaque records, handed in order to cfio_replay_apply on the owner ---- */

#define CFIO_STREAM_RESERVE_MAX (32 * CFIO_KIB)

/*
 * Reserves room for a record: at least `min_bytes` (at most CFIO_STREAM_RESERVE_MAX), and as much
 * of `*bytes` as one staging block has left, which is stored there. The room is aligned as the
 * lengths of the records are, up to 64.
 * The same thread then calls cfio_stream_publish or cfio_stream_ask, and nothing else in between.
 */
void *cfio_stream_reserve(struct cfio_stream *stream, size_t min_bytes, size_t *bytes);

/* Sends the first `bytes` of the room as a record; zero gives the room back. */
void cfio_stream_publish(struct cfio_stream *stream, size_t bytes);

/* Tells the owner, with the next record, of work that it could not guess from the sizes. */
void cfio_stream_foresee(struct cfio_stream *stream, uint64_t cpu_ns);

/* Ends a call that published records: they have their place in the order on return. */
int cfio_stream_settle(struct cfio_stream *stream);

/*
 * Publishes a record and waits for its answer. `*answer_bytes` gives the room, at most
 * CFIO_REPLAY_ANSWER_MAX, and takes the length.
 */
int cfio_stream_ask(struct cfio_stream *stream, size_t bytes, void *answer, size_t *answer_bytes);
