/* The figures behind common/stats.h, for the report to read. Untouched pages cost no memory. */
#pragma once

#include "common/stats.h"
#include "common/timeline.h"

#define CFIO_STATS_FILES      1024
#define CFIO_STATS_REASONS    64
#define CFIO_STATS_PATH_BYTES 400 /* a longer path keeps its end, after "..." */

struct cfio_file_stats {
    _Atomic uint64_t bytes_forwarded;
    _Atomic uint64_t bytes_direct;
    _Atomic uint64_t span_ns[CFIO_SPAN_KINDS];
    const char *_Atomic why; /* the first reason to step aside */
    char path[CFIO_STATS_PATH_BYTES];
};

struct cfio_reason_stats {
    const char *_Atomic why;
    struct cfio_file_stats *_Atomic first_file;
    _Atomic uint64_t bytes;
};

struct cfio_stats {
    int64_t origin_ns;
    int64_t origin_cpu_ns;
    _Atomic uint64_t calls;
    _Atomic uint64_t bytes_forwarded;
    _Atomic uint64_t busy_ns; /* time in which any thread of a server was writing */
    _Atomic uint64_t counters[CFIO_COUNTER_KINDS];

    _Atomic uint64_t cap_bytes;
    _Atomic uint64_t peak_used_bytes;
    _Atomic uint64_t peak_resident_bytes;
    _Atomic uint64_t peak_burst_bytes; /* the most that was forwarded without a pause */

    struct cfio_reason_stats reasons[CFIO_STATS_REASONS];
    struct cfio_file_stats no_file;     /* takes what is recorded for a null file */
    struct cfio_file_stats other_files; /* takes the paths that found the table full */
    /* A hash table. An entry is whole before its pointer appears, and is never removed. */
    struct cfio_file_stats *_Atomic files[2 * CFIO_STATS_FILES];

    struct cfio_timeline spans[CFIO_SPAN_KINDS];
    struct cfio_timeline used_bytes;
};

extern struct cfio_stats cfio_stats;

/* The processor time of all threads since cfio_stats_start. */
int64_t cfio_stats_cpu_ns(void);

/* Replaces each run of digits with one '*', which gives a series of files one name. */
void cfio_stats_fold_digits(char *path);
