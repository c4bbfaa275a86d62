#include "cli/load.h"

#include "cli/cli.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

/* Far above any job's figures, and low enough that their sums and ratios can be printed. */
#define SECONDS_MAX 1e15

/* An object of the report. After the first fault, reading goes on but yields only zeros. */
struct place {
    json_t *object;
    char name[64];
    char *fault;
};

#define FAULT_BYTES 256

static json_t *member(const struct place *place, const char *key, bool valid, const char *wanted)
{
    json_t *value = json_object_get(place->object, key);

    if (!valid && !place->fault[0])
        snprintf(place->fault, FAULT_BYTES, "%s.%s %s%s", place->name, key,
                 value ? "is not " : "is missing", value ? wanted : "");
    return valid ? value : NULL;
}

/* Tools that know only floating point write 1 back as 1.0. Negative if it is no whole number. */
static json_int_t whole_number(const json_t *value)
{
    double real = json_real_value(value);

    if (json_is_real(value) && real >= 0 && real < 0x1p63 && real == floor(real))
        return (json_int_t)real;
    return json_is_integer(value) ? json_integer_value(value) : -1;
}

static uint64_t get_count(const struct place *place, const char *key)
{
    json_int_t count = whole_number(json_object_get(place->object, key));

    return member(place, key, count >= 0, "a whole number from 0 up") ? (uint64_t)count : 0;
}

static int get_int(const struct place *place, const char *key)
{
    uint64_t count = get_count(place, key);

    return member(place, key, count <= INT_MAX, "a possible rank or count") ? (int)count : 0;
}

static bool is_between(const json_t *value, double maximum)
{
    return json_is_number(value) && json_number_value(value) >= 0 &&
           json_number_value(value) <= maximum;
}

static double get_seconds(const struct place *place, const char *key)
{
    bool valid = is_between(json_object_get(place->object, key), SECONDS_MAX);

    return json_number_value(member(place, key, valid, "a number of seconds"));
}

/* Escaped bytes can make a text longer than it was in the job; it then keeps its end. */
static void get_text(const struct place *place, const char *key, char *to, size_t bytes)
{
    json_t *value = json_object_get(place->object, key);
    const char *text = json_string_value(member(place, key, json_is_string(value), "a string"));
    size_t length = text ? strlen(text) : 0;

    if (length < bytes)
        snprintf(to, bytes, "%s", text ? text : "");
    else
        snprintf(to, bytes, "...%s", text + length - (bytes - sizeof "..."));
}

static struct place get_object(const struct place *place, const char *key)
{
    bool valid = json_is_object(json_object_get(place->object, key));
    struct place inner = {member(place, key, valid, "an object"), "", place->fault};

    snprintf(inner.name, sizeof inner.name, ".%s", key);
    return inner;
}

static size_t count_rows(const struct place *place, const char *key, size_t most)
{
    json_t *rows = json_object_get(place->object, key);
    bool valid = json_is_array(rows) && json_array_size(rows) <= most;

    return json_array_size(member(place, key, valid, "an array of a possible length"));
}

static struct place get_row(const struct place *place, const char *key, size_t index)
{
    struct place row = {json_array_get(json_object_get(place->object, key), index), "",
                        place->fault};

    snprintf(row.name, sizeof row.name, ".%s[%zu]", key, index);
    return row;
}

static void get_waits(const struct place *place, double wait_s[CFIO_CAUSES])
{
    for (int cause = 0; cause < CFIO_CAUSES; cause++)
        wait_s[cause] = get_seconds(place, cfio_cause_keys[cause]);
}

/* A later release may count more, so an absent counter is zero. */
static void get_counters(const struct place *place, uint64_t counters[CFIO_COUNTER_KINDS])
{
    for (int counter = 0; counter < CFIO_COUNTER_KINDS; counter++)
        if (json_object_get(place->object, cfio_counter_keys[counter]))
            counters[counter] = get_count(place, cfio_counter_keys[counter]);
}

static void load_totals(struct cfio_report *report, const struct place *top)
{
    report->clients = get_int(top, "clients");
    report->servers = get_int(top, "servers");
    report->bytes_forwarded = get_count(top, "bytes_forwarded");
    report->bytes_direct = get_count(top, "bytes_direct");
    report->elapsed_s = get_seconds(top, "elapsed_s");
    report->busy_s = get_seconds(top, "busy_s");
    report->calls = get_count(top, "calls");
    report->client_links = get_count(top, "client_links");

    struct place inner = get_object(top, "waits");
    get_waits(&inner, report->wait_s);
    inner = get_object(top, "slowest");
    report->slowest_client = get_int(&inner, "client");
    get_waits(&inner, report->slowest_s);
    inner = get_object(top, "counters");
    get_counters(&inner, report->counters);
    inner = get_object(top, "staging");
    report->staging.cap_bytes = get_count(&inner, "cap_bytes");
    report->staging.used_bytes = get_count(&inner, "used_bytes");
    report->staging.resident_bytes = get_count(&inner, "resident_bytes");
    report->staging.burst_bytes = get_count(&inner, "burst_bytes");
    inner = get_object(top, "advice");
    get_text(&inner, "setting", report->advice.setting, sizeof report->advice.setting);
    get_text(&inner, "value", report->advice.value, sizeof report->advice.value);
    get_text(&inner, "text", report->advice.text, sizeof report->advice.text);
}

static void load_file(struct cfio_report_file *file, struct place row)
{
    get_text(&row, "path", file->path, sizeof file->path);
    get_text(&row, "reason", file->why, sizeof file->why);
    file->bytes_forwarded = get_count(&row, "bytes_forwarded");
    file->bytes_direct = get_count(&row, "bytes_direct");
    get_waits(&row, file->wait_s);
}

static void load_reason(struct cfio_report_reason *reason, struct place row)
{
    get_text(&row, "reason", reason->why, sizeof reason->why);
    get_text(&row, "path", reason->path, sizeof reason->path);
    reason->bytes = get_count(&row, "bytes_direct");
}

static void load_server(struct cfio_report_server *server, struct place row)
{
    server->server = get_int(&row, "server");
    get_text(&row, "host", server->host, sizeof server->host);
    server->busy_s = get_seconds(&row, "busy_s");
    server->cpu_s = get_seconds(&row, "cpu_s");
    get_counters(&row, server->counters);
}

static void load_tables(struct cfio_report *report, const struct place *top)
{
    bool has_flag = json_is_boolean(json_object_get(top->object, "files_folded"));

    report->files_folded = json_is_true(member(top, "files_folded", has_flag, "true or false"));
    report->file_count = count_rows(top, "files", CFIO_REPORT_FILES);
    for (size_t index = 0; index < report->file_count; index++)
        load_file(&report->files[index], get_row(top, "files", index));
    load_file(&report->other_files, get_object(top, "other_files"));
    report->reason_count = count_rows(top, "reasons", CFIO_REPORT_REASONS);
    for (size_t index = 0; index < report->reason_count; index++)
        load_reason(&report->reasons[index], get_row(top, "reasons", index));
    report->server_count = count_rows(top, "by_server", CFIO_REPORT_SERVERS);
    for (size_t index = 0; index < report->server_count; index++)
        load_server(&report->by_server[index], get_row(top, "by_server", index));
}

static void load_timeline(struct cfio_report *report, struct place timeline)
{
    report->bin_s = get_seconds(&timeline, "bin_s");
    member(&timeline, "bin_s", report->bin_s >= 1e-9, "above zero");
    report->bins = count_rows(&timeline, cfio_series_keys[0], CFIO_TIMELINE_BINS);
    for (int series = 0; series < CFIO_SERIES_KINDS; series++) {
        json_t *shares = json_object_get(timeline.object, cfio_series_keys[series]);
        bool valid = report->bins > 0 && json_array_size(shares) == report->bins;

        for (size_t bin = 0; valid && bin < report->bins; bin++) {
            valid = is_between(json_array_get(shares, bin), 1);
            report->timeline[series][bin] = json_number_value(json_array_get(shares, bin));
        }
        member(&timeline, cfio_series_keys[series], valid, "a share from 0 to 1 for each bin");
    }
}

static bool load_document(struct cfio_report *report, json_t *document, const char *path)
{
    char fault[FAULT_BYTES] = "";
    struct place top = {document, "", fault};
    json_int_t version = whole_number(json_object_get(document, "version"));

    if (version < 1)
        return CFIO_FAIL(false, "%s is not a cfioshim report: it has no version number", path);
    if (version > CFIO_REPORT_VERSION)
        return CFIO_FAIL(false,
                         "%s has version %lld, and this cfio reads up to %d; use a newer one", path,
                         version, CFIO_REPORT_VERSION);
    load_totals(report, &top);
    load_tables(report, &top);
    load_timeline(report, get_object(&top, "timeline"));
    return fault[0] ? CFIO_FAIL(false, "%s is damaged: %s", path, fault) : true;
}

bool cfio_report_load(struct cfio_report *report, const char *path)
{
    FILE *in = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    json_error_t error;

    if (!in)
        return CFIO_FAIL(false, "%s: %m", path);
    json_t *document = json_loadf(in, JSON_REJECT_DUPLICATES, &error);
    int read_error = ferror(in) ? errno : 0;
    fclose(in);

    if (read_error)
        cfio_log(CFIO_LOG_ERROR, "%s: %s", path, strerror(read_error));
    else if (!document)
        cfio_log(CFIO_LOG_ERROR, "%s is damaged, or is not a JSON report in UTF-8: line %d: %s",
                 path, error.line, error.text);
    bool loaded = !read_error && document && load_document(report, document, path);
    json_decref(document);
    return loaded;
}
