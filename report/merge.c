/* Adds reports together. Totals stay exact; each table keeps its weightiest rows. */
#include "report/report.h"

#include <stdlib.h>
#include <string.h>

#define DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))

static int by_path(const void *a, const void *b)
{
    const struct cfio_report_file *left = a, *right = b;

    return strcmp(left->path, right->path);
}

static int by_wait(const void *a, const void *b)
{
    const struct cfio_report_file *left = a, *right = b;
    int order = DESCENDING(cfio_wait_total_s(left->wait_s), cfio_wait_total_s(right->wait_s));

    return order ? order : by_path(a, b);
}

static int by_bytes(const void *a, const void *b)
{
    const struct cfio_report_reason *left = a, *right = b;
    int order = DESCENDING(left->bytes, right->bytes);

    return order ? order : strcmp(left->why, right->why);
}

static int by_busy(const void *a, const void *b)
{
    const struct cfio_report_server *left = a, *right = b;
    int order = DESCENDING(left->busy_s, right->busy_s);

    return order ? order : left->server - right->server;
}

static void add_file(struct cfio_report_file *into, const struct cfio_report_file *from)
{
    if (!into->why[0])
        memcpy(into->why, from->why, sizeof into->why);
    into->bytes_forwarded += from->bytes_forwarded;
    into->bytes_direct += from->bytes_direct;
    for (int cause = 0; cause < CFIO_CAUSES; cause++)
        into->wait_s[cause] += from->wait_s[cause];
}

/* Joins rows with equal paths, and returns how many are left. */
static size_t join_files(struct cfio_report_file *rows, size_t count, bool fold)
{
    size_t kept = 0;

    for (size_t index = 0; fold && index < count; index++)
        cfio_stats_fold_digits(rows[index].path);
    qsort(rows, count, sizeof *rows, by_path);
    for (size_t index = 0; index < count; index++) {
        if (kept && by_path(&rows[kept - 1], &rows[index]) == 0)
            add_file(&rows[kept - 1], &rows[index]);
        else
            memmove(&rows[kept++], &rows[index], sizeof *rows);
    }
    return kept;
}

void cfio_report_add_files(struct cfio_report *into, const struct cfio_report_file *files,
                           size_t count)
{
    static struct cfio_report_file rows[CFIO_REPORT_FILES + CFIO_STATS_FILES];

    memcpy(rows, into->files, into->file_count * sizeof *rows);
    memcpy(rows + into->file_count, files, count * sizeof *rows);
    count = join_files(rows, into->file_count + count, into->files_folded);
    if (count > CFIO_REPORT_FILES && !into->files_folded) {
        into->files_folded = true;
        count = join_files(rows, count, true);
    }
    qsort(rows, count, sizeof *rows, by_wait);
    into->file_count = MIN(count, CFIO_REPORT_FILES);
    memcpy(into->files, rows, into->file_count * sizeof *rows);
    for (size_t index = into->file_count; index < count; index++)
        add_file(&into->other_files, &rows[index]);
}

void cfio_report_add_reason(struct cfio_report *into, const struct cfio_report_reason *reason)
{
    size_t index = 0;

    while (index < into->reason_count && strcmp(into->reasons[index].why, reason->why) != 0)
        index++;
    if (index < into->reason_count)
        into->reasons[index].bytes += reason->bytes;
    else if (index < CFIO_REPORT_REASONS)
        into->reasons[into->reason_count++] = *reason;
    else if (reason->bytes > into->reasons[index - 1].bytes)
        into->reasons[index - 1] = *reason;
    qsort(into->reasons, into->reason_count, sizeof *reason, by_bytes);
}

static void merge_servers(struct cfio_report *into, const struct cfio_report *from)
{
    static struct cfio_report_server rows[2 * CFIO_REPORT_SERVERS];
    size_t count = into->server_count + from->server_count;

    memcpy(rows, into->by_server, into->server_count * sizeof *rows);
    memcpy(rows + into->server_count, from->by_server, from->server_count * sizeof *rows);
    qsort(rows, count, sizeof *rows, by_busy);
    into->server_count = MIN(count, CFIO_REPORT_SERVERS);
    memcpy(into->by_server, rows, into->server_count * sizeof *rows);
    into->busy_s += from->busy_s;
}

static void merge_clients(struct cfio_report *into, const struct cfio_report *from)
{
    struct cfio_report_staging *staging = &into->staging;

    for (int cause = 0; cause < CFIO_CAUSES; cause++)
        into->wait_s[cause] += from->wait_s[cause];
    if (into->slowest_client < 0 ||
        cfio_wait_total_s(from->slowest_s) > cfio_wait_total_s(into->slowest_s)) {
        into->slowest_client = from->slowest_client;
        memcpy(into->slowest_s, from->slowest_s, sizeof into->slowest_s);
    }
    into->client_links = MAX(into->client_links, from->client_links);
    staging->cap_bytes = MAX(staging->cap_bytes, from->staging.cap_bytes);
    staging->used_bytes = MAX(staging->used_bytes, from->staging.used_bytes);
    staging->resident_bytes = MAX(staging->resident_bytes, from->staging.resident_bytes);
    staging->burst_bytes = MAX(staging->burst_bytes, from->staging.burst_bytes);
}

static void merge_bin(struct cfio_report *into, const struct cfio_report *from, size_t bin)
{
    double longer = 0;

    for (int series = 0; series < CFIO_SERIES_WAITS; series++)
        longer += from->timeline[series][bin] - into->timeline[series][bin];
    for (int series = 0; series < CFIO_SERIES_KINDS; series++) {
        double *ours = &into->timeline[series][bin];
        double theirs = from->timeline[series][bin];

        if (series < CFIO_SERIES_WAITS)
            *ours = longer > 0 ? theirs : *ours;
        else if (series == CFIO_SERIES_FILL_MAX || series == CFIO_SERIES_BUSY_MAX)
            *ours = MAX(*ours, theirs);
        else
            *ours += theirs;
    }
}

void cfio_report_merge(struct cfio_report *into, const struct cfio_report *from)
{
    into->bytes_forwarded += from->bytes_forwarded;
    into->bytes_direct += from->bytes_direct;
    into->calls += from->calls;
    for (int counter = 0; counter < CFIO_COUNTER_KINDS; counter++)
        into->counters[counter] += from->counters[counter];
    merge_clients(into, from);
    merge_servers(into, from);

    into->files_folded |= from->files_folded;
    cfio_report_add_files(into, from->files, from->file_count);
    add_file(&into->other_files, &from->other_files);
    for (size_t index = 0; index < from->reason_count; index++)
        cfio_report_add_reason(into, &from->reasons[index]);
    for (size_t bin = 0; bin < into->bins; bin++)
        merge_bin(into, from, bin);
}
