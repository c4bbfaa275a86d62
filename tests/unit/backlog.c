// sources: server/backlog.c
#include "server/backlog.h"
#include "common/base.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MS         CFIO_NS_PER_MS
#define FILE_BYTES (64 * CFIO_MIB)
#define FILE_NS    (400 * MS)

static int64_t now_ns;

/* After some computing, a client stages files, each of which costs the server FILE_NS. */
static void stage(int64_t computing_ns, int client, int files)
{
    now_ns += computing_ns;
    cfio_backlog_add(client, (struct cfio_work){(uint64_t)files * FILE_BYTES, 0}, now_ns);
}

static void land(int files)
{
    cfio_backlog_done((struct cfio_work){(uint64_t)files * FILE_BYTES, 0}, files * FILE_NS);
}

static void a_backlog_may_be_as_long_as_the_computing(void **state)
{
    (void)state;
    stage(3000 * MS, 0, 8);
    land(1);
    assert_false(cfio_backlog_is_excessive(1, now_ns));
    stage(0, 1, 1);
    assert_true(cfio_backlog_is_excessive(0, now_ns + 50 * MS));
    land(8);
}

static void a_lone_client_helps_only_if_it_does_not_compute(void **state)
{
    (void)state;
    stage(200 * MS, 0, 3);
    assert_true(cfio_backlog_is_excessive(0, now_ns + MS));
    assert_false(cfio_backlog_is_excessive(0, now_ns + 50 * MS));
    land(2);
    assert_false(cfio_backlog_is_excessive(0, now_ns + MS));
    land(1);
}

static void definitions_count_although_they_are_small(void **state)
{
    struct cfio_work definitions = {CFIO_KIB, 600 * MS};

    (void)state;
    now_ns += 200 * MS;
    cfio_backlog_add(0, definitions, now_ns);
    assert_true(cfio_backlog_is_excessive(0, now_ns));
    cfio_backlog_done(definitions, 0);
    assert_false(cfio_backlog_is_excessive(0, now_ns));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backlog_may_be_as_long_as_the_computing),
        cmocka_unit_test(a_lone_client_helps_only_if_it_does_not_compute),
        cmocka_unit_test(definitions_count_although_they_are_small),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
