/* The few lines at the end of a job, which also head the output of `cfio report`. */
#include "report/report.h"

#include "report/text.h"

#include <stdarg.h>
#include <string.h>

#define REASONS_SHOWN 3

struct line {
    cfio_print_fn *print;
    void *context;
    char text[2 * PATH_MAX];
};

__attribute__((format(printf, 2, 3))) static void append(struct line *line, const char *format, ...)
{
    size_t length = strlen(line->text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line->text + length, sizeof line->text - length, format, arguments);
    va_end(arguments);
}

static void describe_bytes(struct line *line, const struct cfio_report *report)
{
    if (report->bytes_forwarded)
        append(line, "%s forwarded", cfio_text_bytes(report->bytes_forwarded).text);
    else
        append(line, "nothing was forwarded");
    if (report->bytes_direct)
        append(line, ", %s written directly", cfio_text_bytes(report->bytes_direct).text);
    if (!report->bytes_forwarded || !report->server_count)
        return;
    append(line, "; the server%s busy %s of the time", report->servers == 1 ? " was" : "s were",
           cfio_text_percent(report->busy_s, report->elapsed_s * report->servers).text);
    if (report->servers > 1)
        append(line, " (the busiest %s)",
               cfio_text_percent(report->by_server[0].busy_s, report->elapsed_s).text);
}

/* A model stands still for as long as its slowest rank, so a mean would flatter it. */
static void describe_waits(struct line *line, const struct cfio_report *report)
{
    static const char *const phrases[CFIO_CAUSES] = {
        [CFIO_CAUSE_COPY] = "copying",
        [CFIO_CAUSE_DIRECT] = "writing directly",
        [CFIO_CAUSE_BUFFER] = "for a full buffer",
        [CFIO_CAUSE_COMMIT] = "for commits",
        [CFIO_CAUSE_GUARD] = "in the guard",
        [CFIO_CAUSE_DRAIN] = "in MPI_Finalize",
    };
    double total_s = cfio_wait_total_s(report->slowest_s);
    const char *separator = ": ";

    if (!report->bytes_forwarded && !report->reason_count)
        return;
    append(line, "the model waited %s of %s (%s)", cfio_text_seconds(total_s).text,
           cfio_text_seconds(report->elapsed_s).text,
           cfio_text_percent(total_s, report->elapsed_s).text);
    for (int cause = 0; cause < CFIO_CAUSES; cause++) {
        if (report->slowest_s[cause] <= total_s / 100)
            continue;
        append(line, "%s%s %s", separator, cfio_text_seconds(report->slowest_s[cause]).text,
               phrases[cause]);
        separator = ", ";
    }
}

static void describe_reason(struct line *line, const struct cfio_report *report, size_t index)
{
    const struct cfio_report_reason *reason = &report->reasons[index];
    size_t others = 0;

    for (size_t file = 0; file < report->file_count; file++)
        others += strcmp(report->files[file].why, reason->why) == 0 &&
                  strcmp(report->files[file].path, reason->path) != 0;
    append(line, "stepped aside for %s", reason->path[0] ? reason->path : "a file");
    if (others && report->files_folded)
        append(line, " and its like");
    else if (others)
        append(line, " and %zu other file%s", others, cfio_text_plural(others));
    append(line, ": %s", reason->why);
}

static void describe_advice(struct line *line, const struct cfio_advice *advice)
{
    char value[sizeof advice->value];

    cfio_text_quote(value, sizeof value, advice->value);
    if (advice->setting[0])
        append(line, "try %s=%s: ", advice->setting, value);
    append(line, "%s", advice->text);
}

static void flush(struct line *line)
{
    if (line->text[0])
        line->print(line->context, line->text);
    line->text[0] = '\0';
}

void cfio_report_summarize(const struct cfio_report *report, cfio_print_fn *print, void *context)
{
    struct line line = {print, context, ""};

    describe_bytes(&line, report);
    flush(&line);
    describe_waits(&line, report);
    flush(&line);
    for (size_t index = 0; index < MIN(report->reason_count, REASONS_SHOWN); index++) {
        describe_reason(&line, report, index);
        flush(&line);
    }
    if (report->reason_count > REASONS_SHOWN)
        append(&line, "the report (CFIO_REPORT) lists more reasons for stepping aside");
    flush(&line);
    describe_advice(&line, &report->advice);
    flush(&line);
}
