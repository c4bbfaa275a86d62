// sources: shim/series.c common/stats.c common/timeline.c
#include "shim/series.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define US INT64_C(1000)
#define MS CFIO_NS_PER_MS

/* What a file's open and its close each take, either way. */
struct habit {
    int64_t forwarded_ns, direct_ns, bytes;
};

static const struct habit tiny = {100 * US, 30 * US, 0};

static bool write_file(const char *stem, int number, struct habit habit)
{
    char path[32];

    snprintf(path, sizeof path, "%s.%d.nc", stem, number);
    struct cfio_series *series = cfio_series_find(NULL, path);
    bool direct = cfio_series_is_direct(series);
    int64_t took_ns = direct ? habit.direct_ns : habit.forwarded_ns;

    cfio_series_note(series, CFIO_SERIES_SAMPLE(CFIO_SERIES_OPEN, direct, took_ns));
    cfio_series_note(series, CFIO_SERIES_SAMPLE(CFIO_SERIES_WRITE, direct, 0, habit.bytes));
    cfio_series_note(series, CFIO_SERIES_SAMPLE(CFIO_SERIES_COMMIT, direct, took_ns));
    return direct;
}

static int count_direct(const char *stem, int files, struct habit habit)
{
    int direct = 0;

    for (int number = 0; number < files; number++)
        direct += write_file(stem, number, habit);
    return direct;
}

static void tiny_files_go_direct_after_30_ms(void **state)
{
    (void)state;
    assert_int_equal(count_direct("tiny", 1000, tiny), 850);
    assert_false(cfio_series_is_direct(cfio_series_find(NULL, "restart.1.nc")));
    assert_false(cfio_series_is_direct(cfio_series_find(&tiny, "tiny.1.nc")));
}

static void interleaved_series_keep_their_own_accounts(void **state)
{
    int small = 0, large = 0;

    (void)state;
    for (int number = 0; number < 1000; number++) {
        small += write_file("station", number, tiny);
        large += write_file("history", number, (struct habit){100 * US, 30 * US, 1 << 20});
    }
    assert_int_equal(small, 850);
    assert_int_equal(large, 0);
}

static void stalls_earn_no_trial(void **state)
{
    (void)state;
    assert_int_equal(count_direct("stalled", 120, (struct habit){900 * MS, 0, 0}), 0);
}

static void slow_storage_ends_a_series_at_once(void **state)
{
    (void)state;
    count_direct("slow", 1000, tiny);
    /* The next trial is 20 times the lost 500 ms away, less the 50 ms in hand. */
    assert_int_equal(count_direct("slow", 44900, (struct habit){100 * US, 500 * MS, 0}), 1);
    assert_int_equal(count_direct("slow", 200, (struct habit){100 * US, 500 * MS, 0}), 1);
}

static void failed_trials_grow_rare(void **state)
{
    (void)state;
    /* Each lasts for 25 files, and 150, 300, 600 and so on come between them. */
    assert_in_range(count_direct("close", 100000, (struct habit){100 * US, 200 * US, 0}), 225, 235);
}

static void forwarding_is_measured_again_after_a_long_success(void **state)
{
    (void)state;
    assert_int_equal(count_direct("long", 100000, tiny), 100000 - 2 * 150);
}

static void a_veto_starts_a_series_over(void **state)
{
    (void)state;
    count_direct("veto", 1000, tiny);
    cfio_series_veto(cfio_series_find(NULL, "veto.7.nc"));
    assert_int_equal(count_direct("veto", 151, tiny), 1);
}

static void a_great_many_names_are_forwarded(void **state)
{
    static char writers[2000];

    (void)state;
    for (size_t i = 0; i < sizeof writers; i++)
        cfio_series_find(&writers[i], "a");
    assert_null(cfio_series_find(NULL, "one more"));
    assert_int_equal(count_direct("late", 1000, tiny), 0);
    assert_true(cfio_series_is_direct(cfio_series_find(NULL, "tiny.22.nc")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiny_files_go_direct_after_30_ms),
        cmocka_unit_test(interleaved_series_keep_their_own_accounts),
        cmocka_unit_test(stalls_earn_no_trial),
        cmocka_unit_test(slow_storage_ends_a_series_at_once),
        cmocka_unit_test(failed_trials_grow_rare),
        cmocka_unit_test(forwarding_is_measured_again_after_a_long_success),
        cmocka_unit_test(a_veto_starts_a_series_over),
        cmocka_unit_test(a_great_many_names_are_forwarded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
