/* Turns this process's raw figures into a report of one process. */
#include "report/report.h"

#include "common/job.h"

#include <string.h>
#include <unistd.h>

static double seconds(uint64_t time_ns)
{
    return (double)time_ns / CFIO_NS_PER_S;
}

/* The time in output calls that was not spent waiting for the servers. */
static uint64_t own_ns(uint64_t call_ns, uint64_t buffer_ns, uint64_t commit_ns)
{
    return call_ns - MIN(call_ns, buffer_ns + commit_ns);
}

static void copy_text(char *to, size_t bytes, const char *text)
{
    snprintf(to, bytes, "%s", text ? text : "");
}

/* Describes a file, and adds it to the totals. Returns whether anything happened to it. */
static bool take_file(struct cfio_report *report, const struct cfio_file_stats *file,
                      struct cfio_report_file *row)
{
    const _Atomic uint64_t *span_ns = file->span_ns;

    *row = (struct cfio_report_file){
        .bytes_forwarded = file->bytes_forwarded,
        .bytes_direct = file->bytes_direct,
        .wait_s[CFIO_CAUSE_BUFFER] = seconds(span_ns[CFIO_SPAN_BUFFER]),
        .wait_s[CFIO_CAUSE_COMMIT] = seconds(span_ns[CFIO_SPAN_COMMIT]),
        .wait_s[CFIO_CAUSE_GUARD] = seconds(span_ns[CFIO_SPAN_GUARD]),
        .wait_s[CFIO_CAUSE_DRAIN] = seconds(span_ns[CFIO_SPAN_DRAIN]),
    };
    copy_text(row->path, sizeof row->path, file->path);
    copy_text(row->why, sizeof row->why, file->why);
    bool direct = row->why[0] && row->bytes_direct >= row->bytes_forwarded;
    row->wait_s[direct ? CFIO_CAUSE_DIRECT : CFIO_CAUSE_COPY] = seconds(
        own_ns(span_ns[CFIO_SPAN_CALL], span_ns[CFIO_SPAN_BUFFER], span_ns[CFIO_SPAN_COMMIT]));

    report->bytes_forwarded += row->bytes_forwarded;
    report->bytes_direct += row->bytes_direct;
    for (int cause = 0; cause < CFIO_CAUSES; cause++)
        report->wait_s[cause] += row->wait_s[cause];
    return row->bytes_forwarded || row->bytes_direct || row->why[0] ||
           cfio_wait_total_s(row->wait_s) > 0;
}

static void collect_files(struct cfio_report *report)
{
    static struct cfio_report_file rows[CFIO_STATS_FILES];
    size_t count = 0;

    take_file(report, &cfio_stats.no_file, &rows[0]); /* counts in the totals alone */
    take_file(report, &cfio_stats.other_files, &report->other_files);
    for (size_t slot = 0; slot < CFIO_COUNT(cfio_stats.files); slot++) {
        const struct cfio_file_stats *file = cfio_stats.files[slot];

        if (file && take_file(report, file, &rows[count]))
            count++;
    }
    cfio_report_add_files(report, rows, count);
}

static void collect_reasons(struct cfio_report *report)
{
    for (size_t index = 0; index < CFIO_STATS_REASONS && cfio_stats.reasons[index].why; index++) {
        const struct cfio_reason_stats *reason = &cfio_stats.reasons[index];
        const struct cfio_file_stats *file = reason->first_file;
        struct cfio_report_reason row = {.bytes = reason->bytes};

        copy_text(row.why, sizeof row.why, reason->why);
        copy_text(row.path, sizeof row.path, file ? file->path : NULL);
        cfio_report_add_reason(report, &row);
    }
}

static double share(uint64_t part, uint64_t whole)
{
    return whole ? (double)MIN(part, whole) / (double)whole : 0;
}

/* Means are stored as this process's part of them, so that merging only has to add. */
static void collect_timeline(struct cfio_report *report, int64_t elapsed_ns)
{
    static uint64_t span_ns[CFIO_SPAN_KINDS][CFIO_TIMELINE_BINS], used[CFIO_TIMELINE_BINS];
    int64_t width_ns = cfio_timeline_width_ns(elapsed_ns);

    report->bin_s = seconds((uint64_t)width_ns);
    report->bins = (size_t)MIN(elapsed_ns / width_ns + 1, CFIO_TIMELINE_BINS);
    for (int kind = 0; kind < CFIO_SPAN_KINDS; kind++)
        cfio_timeline_read(&cfio_stats.spans[kind], width_ns, false, span_ns[kind]);
    cfio_timeline_read(&cfio_stats.used_bytes, width_ns, true, used);

    for (size_t bin = 0; bin < report->bins; bin++) {
        uint64_t buffer_ns = span_ns[CFIO_SPAN_BUFFER][bin];
        uint64_t commit_ns = span_ns[CFIO_SPAN_COMMIT][bin];
        uint64_t wait_ns[CFIO_SERIES_WAITS] = {
            [CFIO_SERIES_CALL] = own_ns(span_ns[CFIO_SPAN_CALL][bin], buffer_ns, commit_ns),
            [CFIO_SERIES_BUFFER] = buffer_ns,
            [CFIO_SERIES_COMMIT] = commit_ns,
            [CFIO_SERIES_GUARD] = span_ns[CFIO_SPAN_GUARD][bin],
            [CFIO_SERIES_DRAIN] = span_ns[CFIO_SPAN_DRAIN][bin],
        };
        uint64_t total_ns = 0;
        double fill = buffer_ns ? 1 : share(used[bin], cfio_stats.cap_bytes);
        double busy = share(span_ns[CFIO_SPAN_WRITE][bin], (uint64_t)width_ns);

        for (int series = 0; series < CFIO_SERIES_WAITS; series++)
            total_ns += wait_ns[series];
        /* Several threads can together wait for longer than the bin lasts. */
        uint64_t whole_ns = MAX(total_ns, (uint64_t)width_ns);
        for (int series = 0; series < CFIO_SERIES_WAITS; series++)
            report->timeline[series][bin] = share(wait_ns[series], whole_ns);
        report->timeline[CFIO_SERIES_WAIT_MEAN][bin] = share(total_ns, whole_ns) / report->clients;
        report->timeline[CFIO_SERIES_FILL_MAX][bin] = fill;
        report->timeline[CFIO_SERIES_FILL_MEAN][bin] = fill / report->clients;
        report->timeline[CFIO_SERIES_BUSY_MAX][bin] = busy;
        report->timeline[CFIO_SERIES_BUSY_MEAN][bin] = busy / MAX(report->servers, 1);
    }
}

static void collect_client(struct cfio_report *report)
{
    memcpy(report->slowest_s, report->wait_s, sizeof report->slowest_s);
    report->client_links = report->counters[CFIO_COUNTER_LINKS_SHM] +
                           report->counters[CFIO_COUNTER_LINKS_VERBS] +
                           report->counters[CFIO_COUNTER_LINKS_TCP];
    report->staging = (struct cfio_report_staging){
        .cap_bytes = cfio_stats.cap_bytes,
        .used_bytes = cfio_stats.peak_used_bytes,
        .resident_bytes = cfio_stats.peak_resident_bytes,
        .burst_bytes = cfio_stats.peak_burst_bytes,
    };
}

static void collect_server(struct cfio_report *report)
{
    struct cfio_report_server *row = &report->by_server[report->server_count++];

    row->server = cfio_job.server;
    gethostname(row->host, sizeof row->host - 1);
    row->busy_s = report->busy_s = MIN(seconds(cfio_stats.busy_ns), report->elapsed_s);
    row->cpu_s = seconds((uint64_t)cfio_stats_cpu_ns());
    memcpy(row->counters, report->counters, sizeof row->counters);
}

void cfio_report_collect(struct cfio_report *report, int64_t elapsed_ns)
{
    memset(report, 0, sizeof *report);
    report->clients = cfio_job.clients;
    report->servers = cfio_job.servers;
    report->slowest_client = cfio_job.client;
    report->elapsed_s = seconds((uint64_t)elapsed_ns);
    report->calls = cfio_stats.calls;
    for (int counter = 0; counter < CFIO_COUNTER_KINDS; counter++)
        report->counters[counter] = cfio_stats.counters[counter];
    collect_files(report);
    collect_reasons(report);
    collect_timeline(report, elapsed_ns);
    if (cfio_job.server < 0)
        collect_client(report);
    else
        collect_server(report);
}
