// sources: common/stats.c common/timeline.c
#include "common/stats_data.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define THREADS      4
#define SHARED_PATHS 50

static int64_t random_below(int64_t limit)
{
    return (int64_t)(drand48() * (double)limit);
}

/* For runs from a millisecond to a year, against the overlap of each interval with each bin. */
static void timeline_equals_a_plain_histogram(void **state)
{
    static struct cfio_timeline timeline;

    (void)state;
    srand48(1);
    for (int64_t elapsed_ns = 1 << 20; elapsed_ns < INT64_C(1) << 55; elapsed_ns *= 3) {
        int64_t width_ns = cfio_timeline_width_ns(elapsed_ns);
        uint64_t expected[CFIO_TIMELINE_BINS] = {0}, found[CFIO_TIMELINE_BINS];

        assert_true(elapsed_ns < width_ns * CFIO_TIMELINE_BINS);
        memset(&timeline, 0, sizeof timeline);
        for (int round = 0; round < 100; round++) {
            int64_t begin_ns = random_below(elapsed_ns) >> random_below(20);
            int64_t end_ns = begin_ns + (random_below(elapsed_ns - begin_ns) >> random_below(20));

            cfio_timeline_add(&timeline, begin_ns, end_ns);
            for (int bin = 0; bin < CFIO_TIMELINE_BINS; bin++)
                expected[bin] += (uint64_t)MAX(0, MIN(end_ns, (bin + 1) * width_ns) -
                                                      MAX(begin_ns, bin * width_ns));
        }
        cfio_timeline_read(&timeline, width_ns, false, found);
        assert_memory_equal(found, expected, sizeof found);
    }
}

static void timeline_cuts_off_what_lies_outside(void **state)
{
    static struct cfio_timeline timeline;
    uint64_t bins[CFIO_TIMELINE_BINS];
    int64_t width_ns = cfio_timeline_width_ns(INT64_MAX);

    (void)state;
    cfio_timeline_add(&timeline, -5, INT64_MAX);
    cfio_timeline_raise(&timeline, INT64_MAX, UINT64_MAX);
    cfio_timeline_raise(&timeline, -1, UINT64_MAX);
    cfio_timeline_read(&timeline, width_ns, false, bins);
    for (int bin = 0; bin < CFIO_TIMELINE_BINS; bin++)
        assert_int_equal(bins[bin], width_ns);
}

static struct cfio_file_stats *numbered(const char *stem, int number)
{
    char path[64];

    snprintf(path, sizeof path, "%s.%d.nc", stem, number);
    return cfio_stats_file(path);
}

static void *count_into_shared_paths(void *unused)
{
    for (int round = 0; round < 100 * SHARED_PATHS; round++)
        cfio_stats_forwarded(numbered("shared", round % SHARED_PATHS), 1);
    return unused;
}

static void threads_agree_on_each_path(void **state)
{
    pthread_t threads[THREADS];

    (void)state;
    for (int index = 0; index < THREADS; index++)
        assert_int_equal(pthread_create(&threads[index], NULL, count_into_shared_paths, NULL), 0);
    for (int index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    for (int path = 0; path < SHARED_PATHS; path++)
        assert_int_equal(numbered("shared", path)->bytes_forwarded, 100 * THREADS);
}

static void a_long_path_keeps_its_end(void **state)
{
    char path[5000];

    (void)state;
    memset(path, 'd', sizeof path);
    memcpy(path + sizeof path - sizeof "/last.nc", "/last.nc", sizeof "/last.nc");
    const char *kept = cfio_stats_file(path)->path;
    assert_memory_equal(kept, "...d", 4);
    assert_string_equal(strchr(kept, '/'), "/last.nc");
}

static void *write_since(void *begin_ns)
{
    cfio_stats_span(NULL, CFIO_SPAN_WRITE, *(int64_t *)begin_ns);
    return NULL;
}

static void overlapping_writes_are_busy_once(void **state)
{
    int64_t begin_ns = cfio_now_ns() - CFIO_NS_PER_S;

    (void)state;
    for (int write = 0; write < 3; write++) {
        pthread_t thread;

        assert_int_equal(pthread_create(&thread, NULL, write_since, &begin_ns), 0);
        pthread_join(thread, NULL);
    }
    assert_true(cfio_stats.no_file.span_ns[CFIO_SPAN_WRITE] > 2 * CFIO_NS_PER_S);
    assert_in_range(cfio_stats.busy_ns, CFIO_NS_PER_S, cfio_now_ns() - begin_ns);
}

/* Last, because it fills the table. */
static void any_number_of_paths_fits(void **state)
{
    struct cfio_file_stats *first = numbered("history", 0);

    (void)state;
    for (int number = 0; number < 100000; number++)
        cfio_stats_forwarded(numbered("history", number), 1);
    assert_ptr_equal(numbered("history", 0), first);
    assert_string_equal(numbered("history", 99999)->path, "history.*.nc");
    assert_string_equal(cfio_stats_file("restart.nc")->path, "restart.nc");

    for (int number = 0; number < 26 * 26 * 26; number++) {
        char name[] = {(char)('a' + number % 26), (char)('a' + number / 26 % 26),
                       (char)('a' + number / 676), '\0'};

        cfio_stats_direct(cfio_stats_file(name), 1, "a reason");
    }
    assert_ptr_equal(cfio_stats_file("one more"), &cfio_stats.other_files);
    assert_int_equal(cfio_stats.reasons[0].bytes, 26 * 26 * 26);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timeline_equals_a_plain_histogram),
        cmocka_unit_test(timeline_cuts_off_what_lies_outside),
        cmocka_unit_test(threads_agree_on_each_path),
        cmocka_unit_test(a_long_path_keeps_its_end),
        cmocka_unit_test(overlapping_writes_are_busy_once),
        cmocka_unit_test(any_number_of_paths_fits),
    };

    cfio_stats_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
