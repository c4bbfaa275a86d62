// sources: report/*.c cli/load.c common/stats.c common/timeline.c common/job.c common/log.c
#include "report/report.h"

#include "cli/load.h"
#include "common/job.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define RANKS        10000
#define SERVER_EVERY 16
#define SERVERS      (RANKS / SERVER_EVERY)

static struct cfio_report report, other, loaded;

/* Writes the report and reads it into `loaded`, with Jansson as the judge. Returns its size. */
static size_t round_trip(void)
{
    int fd = memfd_create("report", 0);
    FILE *out = fdopen(fd, "w");
    char path[64];

    cfio_report_write_json(out, &report);
    assert_int_equal(fflush(out), 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    memset(&loaded, 0, sizeof loaded);
    assert_true(cfio_report_load(&loaded, path));
    size_t bytes = (size_t)ftell(out);
    fclose(out);
    return bytes;
}

static void begin(struct cfio_report *fresh)
{
    memset(fresh, 0, sizeof *fresh);
    fresh->clients = RANKS - SERVERS;
    fresh->servers = SERVERS;
    fresh->elapsed_s = 100;
    fresh->bins = CFIO_TIMELINE_BINS;
    fresh->bin_s = 0.5;
}

/* Each client writes 10 bytes to a shared file and 1 to its own, and waits for `rank` ms. */
static void describe_rank(struct cfio_report *own, int rank)
{
    struct cfio_report_file files[] = {{"shared.nc", .bytes_forwarded = 10},
                                       {.bytes_forwarded = 1}};

    begin(own);
    if (rank % SERVER_EVERY == SERVER_EVERY - 1) {
        own->slowest_client = -1;
        own->by_server[own->server_count++] =
            (struct cfio_report_server){rank / SERVER_EVERY, "host", .busy_s = rank / 1000.0};
        return;
    }
    own->slowest_client = rank;
    own->bytes_forwarded = 11;
    own->slowest_s[CFIO_CAUSE_BUFFER] = rank / 1000.0;
    own->timeline[rank == 77 ? CFIO_SERIES_GUARD : CFIO_SERIES_CALL][3] = rank == 77 ? 0.5 : 0.25;
    own->timeline[CFIO_SERIES_WAIT_MEAN][3] = 1.0 / own->clients;
    snprintf(files[1].path, sizeof files[1].path, "tile.%04d.nc", rank);
    cfio_report_add_files(own, files, 2);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the job's tree. */
static void merge_ranks(struct cfio_report *into, struct cfio_report *spares, int first, int count)
{
    if (count == 1) {
        describe_rank(into, first);
        return;
    }
    merge_ranks(into, spares, first, count / 2);
    merge_ranks(spares, spares + 1, first + count / 2, count - count / 2);
    cfio_report_merge(into, spares);
}

static void ten_thousand_ranks_give_a_small_exact_report(void **state)
{
    static struct cfio_report spares[16];

    (void)state;
    merge_ranks(&report, spares, 0, RANKS);
    assert_in_range(round_trip(), 1, 256 * CFIO_KIB);
    assert_int_equal(loaded.bytes_forwarded, 11 * (RANKS - SERVERS));
    assert_int_equal(loaded.slowest_client, RANKS - 2);
    assert_int_equal(loaded.server_count, SERVERS);
    assert_int_equal(loaded.by_server[0].server, SERVERS - 1);
    assert_true(loaded.files_folded);
    assert_int_equal(loaded.file_count, 2);
    assert_string_equal(loaded.files[1].path, "tile.*.nc");
    assert_int_equal(loaded.files[1].bytes_forwarded, RANKS - SERVERS);
    assert_true(loaded.timeline[CFIO_SERIES_GUARD][3] == 0.5);
    assert_true(loaded.timeline[CFIO_SERIES_CALL][3] == 0);
    assert_true(loaded.timeline[CFIO_SERIES_WAIT_MEAN][3] == 1);
}

static void files_that_do_not_fit_are_summed(void **state)
{
    (void)state;
    begin(&report);
    for (int number = 0; number < 26 * 26; number++) {
        struct cfio_report_file file = {{(char)('a' + number / 26), (char)('a' + number % 26)},
                                        .bytes_direct = 1,
                                        .wait_s[CFIO_CAUSE_GUARD] = number};

        begin(&other);
        cfio_report_add_files(&other, &file, 1);
        cfio_report_merge(&report, &other);
    }
    assert_int_equal(report.file_count, CFIO_REPORT_FILES);
    assert_string_equal(report.files[0].path, "zz");
    assert_int_equal(report.other_files.bytes_direct, 26 * 26 - CFIO_REPORT_FILES);
}

static void any_bytes_in_a_path_give_valid_json(void **state)
{
    static const char awkward[] =
        "\"\\\x01\x7f\x80\x8f\x90\xa0\xbf\xc0\xc2\xe0\xed\xf0\xf4\xf5\xff";

    (void)state;
    srand48(1);
    begin(&report);
    report.file_count = CFIO_REPORT_FILES;
    for (int round = 0; round < 8; round++) {
        for (size_t file = 0; file < CFIO_REPORT_FILES; file++)
            for (size_t byte = 0; byte < CFIO_STATS_PATH_BYTES - 1; byte++)
                report.files[file].path[byte] =
                    (char)(round % 2 ? lrand48() : awkward[lrand48() % (long)strlen(awkward)]);
        round_trip();
    }
    strcpy(report.files[0].path, "é \xf0\x9f\x8c\x8d \"a\\b\"\n\xe9.nc");
    round_trip();
    assert_string_equal(loaded.files[0].path, "é \xf0\x9f\x8c\x8d \"a\\b\"\n\\xe9.nc");
}

static void a_call_is_split_into_its_causes(void **state)
{
    struct cfio_file_stats *sent = cfio_stats_file("sent.nc"), *kept = cfio_stats_file("kept.nc");

    (void)state;
    cfio_job = (struct cfio_job){.clients = 1, .servers = 1, .server = -1};
    cfio_stats_forwarded(sent, 100);
    cfio_stats_direct(kept, 7, "a reason");
    sent->span_ns[CFIO_SPAN_CALL] = 10 * CFIO_NS_PER_S;
    sent->span_ns[CFIO_SPAN_BUFFER] = 6 * CFIO_NS_PER_S;
    sent->span_ns[CFIO_SPAN_COMMIT] = 3 * CFIO_NS_PER_S;
    kept->span_ns[CFIO_SPAN_CALL] = 2 * CFIO_NS_PER_S;
    cfio_report_collect(&report, 20 * CFIO_NS_PER_S);
    round_trip();
    const double expected[CFIO_CAUSES] = {1, 2, 6, 3};
    assert_memory_equal(loaded.slowest_s, expected, sizeof expected);
    assert_int_equal(loaded.bytes_forwarded, 100);
    assert_int_equal(loaded.bytes_direct, 7);
    assert_string_equal(loaded.reasons[0].path, "kept.nc");
    assert_string_equal(loaded.files[1].why, "a reason");
}

/* The advice for a run of 100 s whose slowest client waited for one cause. */
static const char *advice_for(enum cfio_cause cause, double wait_s, double busiest_s,
                              double mean_busy_s)
{
    static const struct cfio_settings settings = {.exclude = "*.log"};
    static char advice[sizeof report.advice];

    memset(report.slowest_s, 0, sizeof report.slowest_s);
    report.slowest_s[cause] = wait_s;
    report.by_server[0].busy_s = busiest_s;
    report.busy_s = mean_busy_s * report.servers;
    cfio_report_advise(&report, &settings);
    assert_true(report.advice.text[0]);
    snprintf(advice, sizeof advice, "%s=%s", report.advice.setting, report.advice.value);
    return advice;
}

static void advice_follows_the_cause(void **state)
{
    (void)state;
    begin(&report);
    assert_string_equal(advice_for(CFIO_CAUSE_COPY, 0, 0, 0), "CFIO_SERVERS=0");
    report.bytes_forwarded = 1;
    report.timeline[CFIO_SERIES_BUSY_MAX][100] = 1;
    assert_string_equal(advice_for(CFIO_CAUSE_BUFFER, 20, 45, 45), "CFIO_SERVERS=1250");
    report.timeline[CFIO_SERIES_BUSY_MAX][0] = 1;
    report.staging =
        (struct cfio_report_staging){.used_bytes = CFIO_GIB, .burst_bytes = 2 * CFIO_GIB};
    assert_string_equal(advice_for(CFIO_CAUSE_COPY, 50, 10, 10), "=");
    assert_null(strstr(report.advice.text, "hidden"));
    assert_string_equal(advice_for(CFIO_CAUSE_BUFFER, 0.5, 10, 10), "=");
    assert_string_equal(advice_for(CFIO_CAUSE_BUFFER, 20, 30, 30), "CFIO_BUFFER_SIZE=4G");
    assert_string_equal(advice_for(CFIO_CAUSE_BUFFER, 20, 95, 90), "CFIO_SERVERS=1250");
    assert_string_equal(advice_for(CFIO_CAUSE_BUFFER, 20, 95, 1), "=");
    assert_string_equal(advice_for(CFIO_CAUSE_COMMIT, 20, 30, 30), "=");
    report.counters[CFIO_COUNTER_POLICY_WAITS] = 1;
    assert_string_equal(advice_for(CFIO_CAUSE_COMMIT, 20, 30, 30), "CFIO_WAIT=none");

    report.files[report.file_count++] =
        (struct cfio_report_file){"/run1/a:done.12", .wait_s[CFIO_CAUSE_GUARD] = 20};
    assert_string_equal(advice_for(CFIO_CAUSE_GUARD, 20, 30, 30),
                        "CFIO_EXCLUDE=*.log:/run1/a?done.*");
    report.files[report.file_count++] =
        (struct cfio_report_file){"a-done.nc", .bytes_forwarded = 1};
    assert_string_equal(advice_for(CFIO_CAUSE_GUARD, 20, 30, 30), "=");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_thousand_ranks_give_a_small_exact_report),
        cmocka_unit_test(files_that_do_not_fit_are_summed),
        cmocka_unit_test(any_bytes_in_a_path_give_valid_json),
        cmocka_unit_test(a_call_is_split_into_its_causes),
        cmocka_unit_test(advice_follows_the_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
