// sources: shim/netcdf/series.c common/stats.c common/timeline.c
#include "shim/netcdf/series.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define FILES 1000
#define MS    CFIO_NS_PER_MS

struct habit {
    uint64_t calls, bytes;
    int64_t forwarded_ns, direct_ns;
};

static struct cfio_nc_series series;
static struct cfio_nc_progress progress;

static int count_direct(const char *stem, struct habit habit)
{
    int direct = 0;

    for (int file = 0; file < FILES; file++) {
        char path[32];

        snprintf(path, sizeof path, "%s.%d.nc", stem, file);
        if (cfio_nc_series_goes_direct(&series, path, progress)) {
            direct++;
            progress.now_ns += habit.direct_ns;
            continue;
        }
        progress.now_ns += habit.forwarded_ns;
        progress.calls += habit.calls;
        progress.bytes += habit.bytes;
    }
    return direct;
}

static void tiny_variables_go_direct_while_that_is_quicker(void **state)
{
    (void)state;
    assert_int_equal(count_direct("a", (struct habit){4500, 96000, 5 * MS, 3 * MS}), FILES - 10);
    /* The storage turns slow: one trial of 500 ms outlasts the rest of the series. */
    assert_int_equal(count_direct("a", (struct habit){4500, 96000, 5 * MS, 500 * MS}), 1);
}

static void another_name_is_forwarded_at_once(void **state)
{
    (void)state;
    count_direct("b", (struct habit){4500, 96000, 5 * MS, 3 * MS});
    assert_false(cfio_nc_series_goes_direct(&series, "restart.nc", progress));
}

static void data_or_computing_keeps_a_series_forwarded(void **state)
{
    (void)state;
    assert_int_equal(count_direct("data", (struct habit){4500, 64 << 20, 5 * MS, MS}), 0);
    assert_int_equal(count_direct("work", (struct habit){4500, 96000, 100 * MS, MS}), 0);
    assert_int_equal(count_direct("few", (struct habit){0, 0, MS, 0}), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiny_variables_go_direct_while_that_is_quicker),
        cmocka_unit_test(another_name_is_forwarded_at_once),
        cmocka_unit_test(data_or_computing_keeps_a_series_forwarded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
