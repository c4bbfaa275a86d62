/* Writes version 1 of the report. The preload links only glibc, so it has no JSON library. */
#include "report/report.h"

#include "report/text.h"

#include <inttypes.h>

static void put_string(FILE *out, const char *key, const char *text)
{
    fprintf(out, "\"%s\": \"", key);
    while (*text) {
        unsigned char byte = (unsigned char)*text;
        size_t bytes = cfio_text_character_bytes(text);

        if (!bytes)
            fprintf(out, "\\\\x%02x", byte);
        else if (byte < ' ')
            fprintf(out, "\\u%04x", byte);
        else if (byte == '"' || byte == '\\')
            fprintf(out, "\\%c", byte);
        else
            fwrite(text, 1, bytes, out);
        text += bytes ? bytes : 1;
    }
    fputc('"', out);
}

static void put_waits(FILE *out, const double wait_s[CFIO_CAUSES])
{
    for (int cause = 0; cause < CFIO_CAUSES; cause++)
        fprintf(out, "%s\"%s\": %.6f", cause ? ", " : "", cfio_cause_keys[cause], wait_s[cause]);
}

static void put_counters(FILE *out, const uint64_t counters[CFIO_COUNTER_KINDS])
{
    for (int counter = 0; counter < CFIO_COUNTER_KINDS; counter++)
        fprintf(out, "%s\"%s\": %" PRIu64, counter ? ", " : "", cfio_counter_keys[counter],
                counters[counter]);
}

static void put_totals(FILE *out, const struct cfio_report *report)
{
    const struct cfio_report_staging *staging = &report->staging;

    fprintf(out,
            "  \"version\": %d,\n  \"clients\": %d,\n  \"servers\": %d,\n"
            "  \"bytes_forwarded\": %" PRIu64 ",\n  \"bytes_direct\": %" PRIu64 ",\n"
            "  \"elapsed_s\": %.6f,\n  \"busy_s\": %.6f,\n"
            "  \"calls\": %" PRIu64 ",\n  \"client_links\": %" PRIu64 ",\n  \"waits\": {",
            CFIO_REPORT_VERSION, report->clients, report->servers, report->bytes_forwarded,
            report->bytes_direct, report->elapsed_s, report->busy_s, report->calls,
            report->client_links);
    put_waits(out, report->wait_s);
    fprintf(out, "},\n  \"slowest\": {\"client\": %d, ", report->slowest_client);
    put_waits(out, report->slowest_s);
    fputs("},\n  \"counters\": {", out);
    put_counters(out, report->counters);
    fprintf(out,
            "},\n  \"staging\": {\"cap_bytes\": %" PRIu64 ", \"used_bytes\": %" PRIu64
            ", \"resident_bytes\": %" PRIu64 ", \"burst_bytes\": %" PRIu64 "},\n",
            staging->cap_bytes, staging->used_bytes, staging->resident_bytes, staging->burst_bytes);
}

static void put_advice(FILE *out, const struct cfio_advice *advice)
{
    fputs("  \"advice\": {", out);
    put_string(out, "setting", advice->setting);
    fputs(", ", out);
    put_string(out, "value", advice->value);
    fputs(", ", out);
    put_string(out, "text", advice->text);
    fputs("},\n", out);
}

static void begin_row(FILE *out, size_t index)
{
    fputs(index ? ",\n    {" : "\n    {", out);
}

static void put_file(FILE *out, const struct cfio_report_file *file)
{
    put_string(out, "path", file->path);
    fputs(", ", out);
    put_string(out, "reason", file->why);
    fprintf(out, ", \"bytes_forwarded\": %" PRIu64 ", \"bytes_direct\": %" PRIu64 ", ",
            file->bytes_forwarded, file->bytes_direct);
    put_waits(out, file->wait_s);
    fputc('}', out);
}

static void put_files(FILE *out, const struct cfio_report *report)
{
    fprintf(out, "  \"files_folded\": %s,\n  \"files\": [",
            report->files_folded ? "true" : "false");
    for (size_t index = 0; index < report->file_count; index++) {
        begin_row(out, index);
        put_file(out, &report->files[index]);
    }
    fputs("\n  ],\n  \"other_files\": {", out);
    put_file(out, &report->other_files);
    fputs(",\n  \"reasons\": [", out);
    for (size_t index = 0; index < report->reason_count; index++) {
        const struct cfio_report_reason *reason = &report->reasons[index];

        begin_row(out, index);
        put_string(out, "reason", reason->why);
        fputs(", ", out);
        put_string(out, "path", reason->path);
        fprintf(out, ", \"bytes_direct\": %" PRIu64 "}", reason->bytes);
    }
    fputs("\n  ],\n", out);
}

static void put_servers(FILE *out, const struct cfio_report *report)
{
    fputs("  \"by_server\": [", out);
    for (size_t index = 0; index < report->server_count; index++) {
        const struct cfio_report_server *server = &report->by_server[index];

        begin_row(out, index);
        fprintf(out, "\"server\": %d, ", server->server);
        put_string(out, "host", server->host);
        fprintf(out, ", \"busy_s\": %.6f, \"cpu_s\": %.6f, ", server->busy_s, server->cpu_s);
        put_counters(out, server->counters);
        fputc('}', out);
    }
    fputs("\n  ],\n", out);
}

static void put_timeline(FILE *out, const struct cfio_report *report)
{
    fprintf(out, "  \"timeline\": {\n    \"bin_s\": %.9f", report->bin_s);
    for (int series = 0; series < CFIO_SERIES_KINDS; series++) {
        fprintf(out, ",\n    \"%s\": [", cfio_series_keys[series]);
        for (size_t bin = 0; bin < report->bins; bin++)
            fprintf(out, "%s%.3g", bin ? "," : "", report->timeline[series][bin]);
        fputc(']', out);
    }
    fputs("\n  }\n", out);
}

void cfio_report_write_json(FILE *out, const struct cfio_report *report)
{
    fputs("{\n", out);
    put_totals(out, report);
    put_advice(out, &report->advice);
    put_files(out, report);
    put_servers(out, report);
    put_timeline(out, report);
    fputs("}\n", out);
}
