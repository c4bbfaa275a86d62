#include "cli/table.h"

#include <inttypes.h>
#include <string.h>

static const struct cfio_figure none = {"-"};

static struct cfio_figure bytes(uint64_t count)
{
    return count ? cfio_text_bytes(count) : none;
}

static struct cfio_figure seconds(double time_s)
{
    return time_s > 0 ? cfio_text_seconds(time_s) : none;
}

static struct cfio_figure number(uint64_t count)
{
    struct cfio_figure figure;

    snprintf(figure.text, sizeof figure.text, "%" PRIu64, count);
    return figure;
}

static size_t count_waits(const struct cfio_report *report)
{
    (void)report;
    return CFIO_CAUSES;
}

static struct cfio_row wait_row(const struct cfio_report *report, size_t cause)
{
    static const char *const names[CFIO_CAUSES] = {
        [CFIO_CAUSE_COPY] = "copy: output calls, when not waiting",
        [CFIO_CAUSE_DIRECT] = "direct: files that stepped aside",
        [CFIO_CAUSE_BUFFER] = "buffer: no room for staging",
        [CFIO_CAUSE_COMMIT] = "commit: a sync, close or read that waited for storage",
        [CFIO_CAUSE_GUARD] = "guard: other file operations, held until output had landed",
        [CFIO_CAUSE_DRAIN] = "drain: MPI_Finalize",
    };

    return (struct cfio_row){
        .figures = {seconds(report->slowest_s[cause]),
                    cfio_text_percent(report->slowest_s[cause], report->elapsed_s),
                    seconds(report->wait_s[cause] / MAX(report->clients, 1))},
        .name = names[cause],
    };
}

static size_t count_files(const struct cfio_report *report)
{
    const struct cfio_report_file *rest = &report->other_files;

    return report->file_count +
           (rest->bytes_forwarded || rest->bytes_direct || cfio_wait_total_s(rest->wait_s) > 0);
}

static struct cfio_row file_row(const struct cfio_report *report, size_t index)
{
    bool listed = index < report->file_count;
    const struct cfio_report_file *file = listed ? &report->files[index] : &report->other_files;
    const double *wait_s = file->wait_s;

    return (struct cfio_row){
        .figures = {bytes(file->bytes_forwarded), bytes(file->bytes_direct),
                    seconds(wait_s[CFIO_CAUSE_COPY] + wait_s[CFIO_CAUSE_DIRECT]),
                    seconds(wait_s[CFIO_CAUSE_BUFFER]), seconds(wait_s[CFIO_CAUSE_COMMIT]),
                    seconds(wait_s[CFIO_CAUSE_GUARD])},
        .name = listed ? file->path : "(all other files)",
        .remark = listed ? file->why : NULL,
    };
}

static size_t count_reasons(const struct cfio_report *report)
{
    return report->reason_count;
}

static struct cfio_row reason_row(const struct cfio_report *report, size_t index)
{
    const struct cfio_report_reason *reason = &report->reasons[index];

    return (struct cfio_row){{bytes(reason->bytes)}, reason->why, reason->path};
}

static size_t count_servers(const struct cfio_report *report)
{
    return report->server_count;
}

static struct cfio_row server_row(const struct cfio_report *report, size_t index)
{
    const struct cfio_report_server *server = &report->by_server[index];
    const uint64_t *counters = server->counters;
    double written = (double)counters[CFIO_COUNTER_BYTES_WRITTEN];
    double written_big = (double)counters[CFIO_COUNTER_BYTES_WRITTEN_BIG];

    return (struct cfio_row){
        .figures = {number((uint64_t)server->server),
                    cfio_text_percent(server->busy_s, report->elapsed_s),
                    cfio_text_percent(server->cpu_s, report->elapsed_s),
                    bytes(counters[CFIO_COUNTER_BYTES_RECEIVED]),
                    number(counters[CFIO_COUNTER_MESSAGES]),
                    number(counters[CFIO_COUNTER_LEDGER_REQUESTS]),
                    number(counters[CFIO_COUNTER_WRITE_CALLS]),
                    written > 0 ? cfio_text_percent(written_big, written) : none},
        .name = server->host,
    };
}

static size_t count_one(const struct cfio_report *report)
{
    (void)report;
    return 1;
}

static struct cfio_row resource_row(const struct cfio_report *report, size_t index)
{
    const struct cfio_report_staging *staging = &report->staging;

    (void)index;
    return (struct cfio_row){
        .figures = {bytes(staging->cap_bytes), bytes(staging->resident_bytes),
                    bytes(staging->used_bytes), bytes(staging->burst_bytes),
                    number(report->counters[CFIO_COUNTER_LINKS_SHM]),
                    number(report->counters[CFIO_COUNTER_LINKS_VERBS]),
                    number(report->counters[CFIO_COUNTER_LINKS_TCP])},
        .name = "",
    };
}

const struct cfio_table cfio_tables[] = {
    {"Waits by cause", {"slowest client", "of the run", "mean"}, "cause", count_waits, wait_row},
    {"Files, with times summed over the clients",
     {"forwarded", "direct", "in calls", "buffer", "commit", "guard"},
     "file (why it stepped aside)",
     count_files,
     file_row},
    {"Reasons for stepping aside",
     {"direct"},
     "reason (one of its files)",
     count_reasons,
     reason_row},
    {"Servers, the busiest first",
     {"server", "busy", "CPU", "received", "messages", "for ledger", "writes", "in large writes"},
     "host",
     count_servers,
     server_row},
    {"Staging (the most of any client) and links",
     {"cap", "memory held", "filled", "largest burst", "shm links", "verbs links", "TCP links"},
     "",
     count_one,
     resource_row},
    {0},
};

void cfio_put_text(FILE *out, const char *text, bool html)
{
    while (*text) {
        unsigned char first = (unsigned char)text[0];
        size_t length = cfio_text_character_bytes(text);

        if (!length || first < ' ' || first == 0x7f ||
            (first == 0xc2 && (unsigned char)text[1] < 0xa0)) {
            fprintf(out, "\\x%02x", first);
            length = 1;
        } else if (html && strchr("&<>\"'", first)) {
            fprintf(out, "&#%d;", first);
        } else {
            fwrite(text, 1, length, out);
        }
        text += length;
    }
}
