// sources: common/copy.c
#include "common/copy.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    ROOM = 5000
};

static void copies_match_a_loop_at_any_alignment(void **state)
{
    static unsigned char from[ROOM], to[ROOM], expected[ROOM];

    (void)state;
    srand48(1);
    for (size_t i = 0; i < ROOM; i++)
        from[i] = (unsigned char)lrand48();
    for (int round = 0; round < 4000; round++) {
        size_t width = (size_t)1 << round % 4;
        size_t source = (size_t)lrand48() % 70, target = (size_t)lrand48() % 70;
        size_t count = (size_t)lrand48() % (round % 3 ? ROOM - 70 : 100) / width;

        memset(to, 0, ROOM);
        memset(expected, 0, ROOM);
        for (size_t i = 0; i < count * width; i++)
            expected[target + i] = from[source + (i ^ (width - 1))];
        if (width == 1)
            cfio_copy(to + target, from + source, count);
        else
            cfio_copy_swapped(to + target, from + source, count, width);
        cfio_copy_fence();
        assert_memory_equal(to, expected, ROOM);
    }
}

static void narrowing_matches_a_cast_at_any_alignment(void **state)
{
    static double from[ROOM / sizeof(float)];
    static float cast[ROOM / sizeof(float)];
    static unsigned char to[ROOM], expected[ROOM];

    (void)state;
    for (size_t i = 0; i < CFIO_COUNT(from); i++) {
        from[i] = i % 50 ? ldexp(drand48() - 0.5, (int)(lrand48() % 290) - 162) : NAN;
        cast[i] = (float)from[i];
    }
    for (int round = 0; round < 1000; round++) {
        size_t source = (size_t)lrand48() % 10, target = (size_t)lrand48() % 70;
        size_t count = (size_t)lrand48() % (ROOM - 70) / sizeof(float);

        memset(to, 0, ROOM);
        memset(expected, 0, ROOM);
        cfio_copy_swapped(expected + target, cast + source, count, sizeof(float));
        cfio_copy_narrowed(to + target, from + source, count);
        cfio_copy_fence();
        assert_memory_equal(to, expected, ROOM);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_match_a_loop_at_any_alignment),
        cmocka_unit_test(narrowing_matches_a_cast_at_any_alignment),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
