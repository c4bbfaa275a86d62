/* Chooses the one setting that would shorten the slowest client's waits most. */
#include "report/report.h"

#include "report/text.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <string.h>

/* A cause that took less of the run than this is not worth a change. */
#define NOTABLE_SHARE 0.01

/* A server that is busy for more of the time than this has no time to catch up between steps. */
#define SATURATED_SHARE 0.8

__attribute__((format(printf, 2, 3))) static void say(struct cfio_advice *advice,
                                                      const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(advice->text, sizeof advice->text, format, arguments);
    va_end(arguments);
}

__attribute__((format(printf, 3, 4))) static void set(struct cfio_advice *advice,
                                                      const char *setting, const char *format, ...)
{
    va_list arguments;

    snprintf(advice->setting, sizeof advice->setting, "%s", setting);
    va_start(arguments, format);
    vsnprintf(advice->value, sizeof advice->value, format, arguments);
    va_end(arguments);
}

static void advise_unused(const struct cfio_report *report, struct cfio_advice *advice)
{
    set(advice, "CFIO_SERVERS", "0");
    if (report->reason_count)
        say(advice, "every file stepped aside, so the servers' ranks are of more use to the model");
    else
        say(advice, "the shim saw no NetCDF or MPI-IO write between MPI_Init and MPI_Finalize; if "
                    "there was one, run `cfio doctor PROGRAM`");
}

/* The time before the first write does not count: a model's start-up is no use for catching up. */
static bool is_saturated(const struct cfio_report *report)
{
    size_t first = 0;

    while (first < report->bins && report->timeline[CFIO_SERIES_BUSY_MAX][first] == 0)
        first++;
    return report->by_server[0].busy_s >
           SATURATED_SHARE * (report->elapsed_s - (double)first * report->bin_s);
}

static void advise_servers(const struct cfio_report *report, struct cfio_advice *advice)
{
    const struct cfio_report_server *busiest = &report->by_server[0];

    if (report->busy_s < busiest->busy_s * report->servers * 0.6) {
        say(advice,
            "no setting would help: server %d has most of the work, since a serial NetCDF file "
            "has one server; write more files at once, or compress less",
            busiest->server);
    } else if (report->servers >= report->clients) {
        say(advice, "no setting would help: the model writes faster than the servers can; write "
                    "less, or to faster storage");
    } else {
        set(advice, "CFIO_SERVERS", "%d", MIN(2 * report->servers, report->clients));
        say(advice, "the servers cannot keep up; more help if several files, or a shared one, are "
                    "written at once and the storage can take it");
    }
}

static void advise_buffer(const struct cfio_report *report, struct cfio_advice *advice)
{
    const struct cfio_report_staging *staging = &report->staging;
    uint64_t size_mib = 1;

    /* Up to a buffer of an output step may have passed before its first wait marked a burst. */
    while (size_mib < howmany(staging->burst_bytes + staging->used_bytes, CFIO_MIB))
        size_mib *= 2;
    if (size_mib < 1024)
        set(advice, "CFIO_BUFFER_SIZE", "%dM", (int)size_mib);
    else
        set(advice, "CFIO_BUFFER_SIZE", "%lluG", (unsigned long long)size_mib / 1024);
    say(advice, "a client wrote %s in one go into a buffer of %s; each writer needs that memory%s",
        cfio_text_bytes(staging->burst_bytes).text, cfio_text_bytes(staging->used_bytes).text,
        report->counters[CFIO_COUNTER_LINKS_VERBS] ? ", and a `ulimit -l` as large" : "");
}

static void advise_commit(const struct cfio_report *report, const struct cfio_settings *settings,
                          struct cfio_advice *advice)
{
    if (settings->wait == CFIO_WAIT_ALL) {
        set(advice, "CFIO_WAIT", "durable");
        say(advice, "every close and sync waits for storage now");
    } else if (report->counters[CFIO_COUNTER_POLICY_WAITS]) {
        set(advice, "CFIO_WAIT", "none");
        say(advice, "the model's own syncs wait for storage; they would still be made in order, "
                    "but after the call has returned");
    } else {
        say(advice, "no setting would help: the model reads back, replaces or holds open a file "
                    "that it has just written");
    }
}

/* A glob for a path and for its kin, which differ in the digits of the name. */
static void glob_for_series(const char *path, char glob[CFIO_STATS_PATH_BYTES])
{
    memcpy(glob, path, strlen(path) + 1);
    for (char *special = glob; (special = strpbrk(special, ":,[\\")); special++)
        *special = '?';
    cfio_stats_fold_digits(basename(glob));
}

/* What excluding a glob would save. Nothing if it may catch output, however that was spelled. */
static double saving_s(const struct cfio_report *report, const char *glob)
{
    double guard_s = 0;

    for (size_t index = 0; index < report->file_count; index++) {
        const struct cfio_report_file *file = &report->files[index];

        if (file->bytes_forwarded && fnmatch(basename(glob), basename(file->path), 0) == 0)
            return 0;
        if (fnmatch(glob, file->path, 0) == 0)
            guard_s += file->wait_s[CFIO_CAUSE_GUARD];
    }
    return guard_s;
}

static void advise_guard(const struct cfio_report *report, const struct cfio_settings *settings,
                         struct cfio_advice *advice)
{
    double best_s = report->wait_s[CFIO_CAUSE_GUARD] / 3;

    say(advice, "no setting would help: the model touches its output, or starts a process, while "
                "that output is landing");
    for (size_t index = 0; index < report->file_count; index++) {
        char glob[CFIO_STATS_PATH_BYTES];

        glob_for_series(report->files[index].path, glob);
        double saved_s = strncmp(glob, "...", 3) == 0 ? 0 : saving_s(report, glob);
        if (saved_s <= best_s)
            continue;
        best_s = saved_s;
        set(advice, "CFIO_EXCLUDE", "%s%s%s", settings->exclude, settings->exclude[0] ? ":" : "",
            glob);
        say(advice, "changing such a file waits for earlier output to land; exclude it only if "
                    "nothing takes it as a sign that the output is whole");
    }
}

static void explain_rest(const double *wait_s, double notable_s, struct cfio_advice *advice)
{
    double most_s =
        MAX(wait_s[CFIO_CAUSE_COPY], MAX(wait_s[CFIO_CAUSE_DIRECT], wait_s[CFIO_CAUSE_DRAIN]));

    if (most_s <= notable_s)
        say(advice, "no setting would help: the writes were hidden behind the model's work");
    else if (most_s == wait_s[CFIO_CAUSE_DIRECT])
        say(advice, "no setting would help: the time went into files that stepped aside");
    else if (most_s == wait_s[CFIO_CAUSE_DRAIN])
        say(advice, "no setting would help: the last output has no work to hide behind");
    else
        say(advice, "no setting would help: the time went into the calls themselves, not into "
                    "waiting for storage");
}

void cfio_report_advise(struct cfio_report *report, const struct cfio_settings *settings)
{
    struct cfio_advice *advice = &report->advice;
    const double *wait_s = report->slowest_s;
    double notable_s = NOTABLE_SHARE * report->elapsed_s;
    enum cfio_cause worst = CFIO_CAUSE_BUFFER;

    /* Only these three causes have a setting of their own. */
    if (wait_s[CFIO_CAUSE_COMMIT] > wait_s[worst])
        worst = CFIO_CAUSE_COMMIT;
    if (wait_s[CFIO_CAUSE_GUARD] > wait_s[worst])
        worst = CFIO_CAUSE_GUARD;

    memset(advice, 0, sizeof *advice);
    if (!report->bytes_forwarded)
        advise_unused(report, advice);
    else if (is_saturated(report) && wait_s[worst] + wait_s[CFIO_CAUSE_DRAIN] > notable_s)
        advise_servers(report, advice);
    else if (wait_s[worst] <= notable_s)
        explain_rest(wait_s, notable_s, advice);
    else if (worst == CFIO_CAUSE_BUFFER)
        advise_buffer(report, advice);
    else if (worst == CFIO_CAUSE_COMMIT)
        advise_commit(report, settings, advice);
    else
        advise_guard(report, settings, advice);
}
