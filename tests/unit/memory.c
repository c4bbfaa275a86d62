// sources: common/memory.c
#include "common/memory.h"

#include "common/base.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static void expect(const char *host, uint64_t total_bytes, uint64_t available_bytes)
{
    char root[4096];

    snprintf(root, sizeof root, "%s/tests/inputs/memory/%s", getenv("ROOT") ?: ".", host);
    struct cfio_memory memory = cfio_memory_read_at(root);
    assert_int_equal(memory.total_bytes, total_bytes);
    assert_int_equal(memory.available_bytes, available_bytes);
}

static void the_tightest_limit_counts_and_cache_is_available(void **state)
{
    (void)state;
    expect("plain", 8 * CFIO_GIB, 4 * CFIO_GIB);
    expect("cgroup2", 1000000, 600000);
    expect("cgroup1", 2000000, 600000);
    expect("missing", 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_limit_counts_and_cache_is_available)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
