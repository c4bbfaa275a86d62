/*
 * What a job did, in a fixed size whatever its ranks, files and length. The job fills one from
 * every process; the cfio command fills one from the JSON that docs/report.md describes.
 */
#pragma once

#include "common/settings.h"
#include "common/stats_data.h"

#include <stdio.h>

#define CFIO_REPORT_VERSION    1
#define CFIO_REPORT_FILES      256
#define CFIO_REPORT_REASONS    32
#define CFIO_REPORT_SERVERS    1024
#define CFIO_REPORT_WHY_BYTES  160
#define CFIO_REPORT_HOST_BYTES 65

/* Why a client stood still. The causes do not overlap. */
enum cfio_cause {
    CFIO_CAUSE_COPY,
    CFIO_CAUSE_DIRECT,
    CFIO_CAUSE_BUFFER,
    CFIO_CAUSE_COMMIT,
    CFIO_CAUSE_GUARD,
    CFIO_CAUSE_DRAIN,
    CFIO_CAUSES,
};

/* The timeline. Each value is a share, from 0 to 1, of a bin's time or of a buffer. */
enum cfio_series {
    CFIO_SERIES_CALL, /* these five are of the client that waited longest in the bin */
    CFIO_SERIES_BUFFER,
    CFIO_SERIES_COMMIT,
    CFIO_SERIES_GUARD,
    CFIO_SERIES_DRAIN,
    CFIO_SERIES_WAIT_MEAN,
    CFIO_SERIES_FILL_MAX,
    CFIO_SERIES_FILL_MEAN,
    CFIO_SERIES_BUSY_MAX,
    CFIO_SERIES_BUSY_MEAN,
    CFIO_SERIES_KINDS,
};

#define CFIO_SERIES_WAITS (CFIO_SERIES_DRAIN + 1)

/* The keys in the JSON. They never change. */
extern const char *const cfio_cause_keys[CFIO_CAUSES];
extern const char *const cfio_series_keys[CFIO_SERIES_KINDS];
extern const char *const cfio_counter_keys[CFIO_COUNTER_KINDS];

/* Times are sums over the clients. */
struct cfio_report_file {
    char path[CFIO_STATS_PATH_BYTES];
    char why[CFIO_REPORT_WHY_BYTES]; /* empty unless it stepped aside */
    uint64_t bytes_forwarded;
    uint64_t bytes_direct;
    double wait_s[CFIO_CAUSES];
};

struct cfio_report_reason {
    char why[CFIO_REPORT_WHY_BYTES];
    char path[CFIO_STATS_PATH_BYTES]; /* one of its files */
    uint64_t bytes;
};

struct cfio_report_server {
    int server;
    char host[CFIO_REPORT_HOST_BYTES];
    double busy_s;
    double cpu_s;
    uint64_t counters[CFIO_COUNTER_KINDS];
};

/* Each is the largest of any client. */
struct cfio_report_staging {
    uint64_t cap_bytes;
    uint64_t used_bytes;
    uint64_t resident_bytes;
    uint64_t burst_bytes;
};

struct cfio_advice {
    char setting[32]; /* empty if no setting would help */
    char value[PATH_MAX + CFIO_STATS_PATH_BYTES];
    char text[512]; /* empty if there is nothing to say */
};

struct cfio_report {
    int clients;
    int servers;
    double elapsed_s;
    uint64_t bytes_forwarded;
    uint64_t bytes_direct;
    uint64_t calls;

    double wait_s[CFIO_CAUSES]; /* summed over the clients */
    int slowest_client;         /* the one that waited longest */
    double slowest_s[CFIO_CAUSES];
    double busy_s; /* summed over the servers */

    uint64_t counters[CFIO_COUNTER_KINDS];
    uint64_t client_links; /* the most of any client */
    struct cfio_report_staging staging;

    /* Each table is sorted, with its weightiest row first. */
    bool files_folded; /* the digits in every path have been folded */
    size_t file_count;
    size_t reason_count;
    size_t server_count;
    struct cfio_report_file files[CFIO_REPORT_FILES];
    struct cfio_report_file other_files; /* the sum of those that did not fit */
    struct cfio_report_reason reasons[CFIO_REPORT_REASONS];
    struct cfio_report_server by_server[CFIO_REPORT_SERVERS];

    double bin_s;
    size_t bins;
    double timeline[CFIO_SERIES_KINDS][CFIO_TIMELINE_BINS];

    struct cfio_advice advice;
};

static inline double cfio_wait_total_s(const double wait_s[CFIO_CAUSES])
{
    double total_s = 0;

    for (int cause = 0; cause < CFIO_CAUSES; cause++)
        total_s += wait_s[cause];
    return total_s;
}

/* ---- report/collect.c ---- */

/* The report of this process alone, from cfio_stats and cfio_job. All pass one `elapsed_ns`. */
void cfio_report_collect(struct cfio_report *report, int64_t elapsed_ns);

/* ---- report/merge.c. One thread at a time. ---- */

/* Adds the processes of `from`, which must not be in `into` yet. */
void cfio_report_merge(struct cfio_report *into, const struct cfio_report *from);

/* Adds at most CFIO_STATS_FILES rows. If they do not fit, it folds digits, then drops the least. */
void cfio_report_add_files(struct cfio_report *into, const struct cfio_report_file *files,
                           size_t count);

void cfio_report_add_reason(struct cfio_report *into, const struct cfio_report_reason *reason);

/* ---- report/advice.c ---- */

/* Fills in the advice of a whole job's report. */
void cfio_report_advise(struct cfio_report *report, const struct cfio_settings *settings);

/* ---- report/json.c and report/summary.c. These need the "C" locale. ---- */

void cfio_report_write_json(FILE *out, const struct cfio_report *report);

/* Hands the few lines of the summary to `print`, without newlines. */
typedef void cfio_print_fn(void *context, const char *line);
void cfio_report_summarize(const struct cfio_report *report, cfio_print_fn *print, void *context);
