/*
 * What one process measures for the report. No function here locks, allocates or changes errno,
 * so all may be called from any thread, from a signal handler and after a fork.
 */
#pragma once

#include "common/base.h"

/* Where a process's time went. */
enum cfio_span {
    CFIO_SPAN_CALL,   /* a client in an output call, the next two included; the rest is copying */
    CFIO_SPAN_BUFFER, /* a client waiting for room in its staging buffer */
    CFIO_SPAN_COMMIT, /* a client waiting for writes to land */
    CFIO_SPAN_GUARD,  /* a client waiting in the libc guard */
    CFIO_SPAN_DRAIN,  /* a client waiting in MPI_Finalize */
    CFIO_SPAN_WRITE,  /* a server writing or replaying; its threads' spans may overlap */
    CFIO_SPAN_KINDS,
};

enum cfio_counter {
    CFIO_COUNTER_LINKS_SHM, /* connections that this process made */
    CFIO_COUNTER_LINKS_VERBS,
    CFIO_COUNTER_LINKS_TCP,
    CFIO_COUNTER_MESSAGES,          /* received by a server */
    CFIO_COUNTER_LEDGER_REQUESTS,   /* of those, for the ledger */
    CFIO_COUNTER_BYTES_RECEIVED,    /* taken from staging by a server */
    CFIO_COUNTER_WRITE_CALLS,       /* pwrite calls for extents */
    CFIO_COUNTER_BYTES_WRITTEN,     /* by those calls */
    CFIO_COUNTER_BYTES_WRITTEN_BIG, /* by those of 1 MiB or more */
    CFIO_COUNTER_POLICY_WAITS,      /* commits that waited because CFIO_WAIT says so */
    CFIO_COUNTER_KINDS,
};

/* The figures of one path. They last as long as the process; null is accepted everywhere. */
struct cfio_file_stats;

/* Sets the origin of the timeline. Called once, before any span. */
void cfio_stats_start(void);

/* The time since then. */
int64_t cfio_stats_elapsed_ns(void);

/* Finds or adds a path. After several hundred, paths that differ only in digits share figures. */
struct cfio_file_stats *cfio_stats_file(const char *path);

void cfio_stats_forwarded(struct cfio_file_stats *file, uint64_t bytes);

/* Counts bytes that the real library wrote itself. `why` is a string literal for the report. */
void cfio_stats_direct(struct cfio_file_stats *file, uint64_t bytes, const char *why);

/* Records the time from `begin_ns`, a value of cfio_now_ns, until now, and returns it. */
int64_t cfio_stats_span(struct cfio_file_stats *file, enum cfio_span kind, int64_t begin_ns);

/* A number that changes whenever the program writes output, either way. */
uint64_t cfio_stats_activity(void);

void cfio_stats_count(enum cfio_counter counter, uint64_t amount);

/* A client's staging buffer: bytes not yet written, bytes of memory held, and its cap. */
void cfio_stats_staging(uint64_t used_bytes, uint64_t resident_bytes, uint64_t cap_bytes);
