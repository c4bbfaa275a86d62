// sources: common/runs.c
/* Patterns and cursors against a plain list of each byte's offset. */
#include "common/runs.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define MAX_BYTES 100000

struct model {
    struct cfio_pattern pattern;
    int64_t offsets[MAX_BYTES];
    int64_t size;
};

static unsigned short seed[3] = {1, 2, 3};

static int64_t between(int64_t low, int64_t high)
{
    return low + nrand48(seed) % (high - low + 1);
}

/* Small numbers, so that runs often touch and fold. */
static void add_random_runs(struct model *model, int64_t count)
{
    for (int64_t at = between(-20, 20); count-- > 0;) {
        struct cfio_run run = {at, between(0, 3), between(0, 4), between(-1, 5)};

        assert_int_equal(cfio_pattern_add(&model->pattern, run), 0);
        for (int64_t i = 0; i < run.count * run.length; i++)
            model->offsets[model->size++] = at + i / run.length * run.stride + i % run.length;
        at += between(0, 1) ? run.count * run.stride : between(-2, 12);
    }
}

static void add_random_copies(struct model *model)
{
    static struct model part;
    int64_t offset = between(-9, 9), count = between(0, 5), stride = between(-3, 16);

    part.size = 0;
    add_random_runs(&part, between(1, 2));
    assert_int_equal(cfio_pattern_add_copies(&model->pattern, &part.pattern, offset, count, stride),
                     0);
    for (int64_t i = 0; i < count * part.size; i++)
        model->offsets[model->size++] =
            offset + i / part.size * stride + part.offsets[i % part.size];
    cfio_pattern_clear(&part.pattern);
}

static void make_model(struct model *model)
{
    do {
        cfio_pattern_clear(&model->pattern);
        model->size = 0;
        add_random_runs(model, between(0, 9) ? between(0, 2) : 400);
        if (between(0, 1))
            add_random_copies(model);
    } while (model->size == 0);
    assert_int_equal(cfio_pattern_finish(&model->pattern, between(-2, 16)), 0);
    assert_int_equal(model->pattern.size, model->size);
}

static int64_t offset_of(const struct model *model, int64_t byte)
{
    return byte / model->size * model->pattern.extent + model->offsets[byte % model->size];
}

static void cursors_visit_every_byte_in_order(void **state)
{
    static struct model model;

    (void)state;
    for (int round = 0; round < 20000; round++) {
        make_model(&model);
        int64_t origin = between(-100, 100), byte = between(0, 3 * model.size);
        struct cfio_cursor cursor;

        cfio_cursor_start(&cursor, &model.pattern, origin, byte);
        for (int take = 0; take < 30; take++) {
            int64_t next = origin + offset_of(&model, byte), max_bytes = between(1, 40);
            int64_t limit = between(0, 1) ? INT64_MAX : next + between(1, 40);

            assert_int_equal(cfio_cursor_offset(&cursor), next);
            struct cfio_run run = cfio_cursor_take(&cursor, max_bytes, limit);

            assert_in_range(run.length * run.count, 1, max_bytes);
            for (int64_t i = 0; i < run.length * run.count; i++) {
                int64_t offset = run.offset + i / run.length * run.stride + i % run.length;

                assert_int_equal(offset, origin + offset_of(&model, byte++));
                assert_true(offset < limit);
            }
        }
    }
    cfio_pattern_clear(&model.pattern);
}

static void ascent_matches_the_offsets(void **state)
{
    static struct model model;
    int seen[2] = {0};

    (void)state;
    for (int round = 0; round < 5000; round++) {
        bool ascends = true;

        make_model(&model);
        for (int64_t i = 1; i < model.size; i++)
            ascends &= model.offsets[i] > model.offsets[i - 1];
        assert_int_equal(cfio_pattern_ascends(&model.pattern), ascends);
        seen[ascends]++;
    }
    assert_true(seen[0] > 100 && seen[1] > 100);
    cfio_pattern_clear(&model.pattern);
}

static void even_pieces_fold_into_one_run(void **state)
{
    struct cfio_pattern pattern = {0};

    (void)state;
    for (int64_t i = 0; i < 1000; i++)
        assert_int_equal(cfio_pattern_add(&pattern, (struct cfio_run){5 + 12 * i, 4, 1, 0}), 0);
    assert_int_equal(pattern.run_count, 1);
    assert_memory_equal(pattern.runs, (&(struct cfio_run){5, 4, 1000, 12}), sizeof *pattern.runs);
    cfio_pattern_clear(&pattern);
}

static void one_take_spans_the_repetitions_of_a_single_run(void **state)
{
    struct cfio_run value = {0, 4, 1, 0};
    struct cfio_pattern pattern = {.runs = &value, .run_count = 1, .size = 4, .extent = 4};
    int64_t bytes = 5 * (int64_t)CFIO_GIB;
    struct cfio_cursor cursor;

    (void)state;
    cfio_cursor_start(&cursor, &pattern, 100, 2);
    assert_int_equal(cfio_cursor_take(&cursor, bytes, INT64_MAX).length, bytes);
    pattern.extent = 8;
    cfio_cursor_start(&cursor, &pattern, 100, 0);
    assert_int_equal(cfio_cursor_take(&cursor, bytes, INT64_MAX).count, bytes / 4);
}

static void huge_offsets_are_refused(void **state)
{
    struct cfio_run value = {0, 4, 1, 0};
    struct cfio_pattern part = {.runs = &value, .run_count = 1, .size = 4}, pattern = {0};

    (void)state;
    assert_int_equal(cfio_pattern_add(&pattern, (struct cfio_run){INT64_MAX, 1, 1, 0}), -EOVERFLOW);
    assert_int_equal(cfio_pattern_add(&pattern, (struct cfio_run){0, 1, 9, INT64_MIN}), -EOVERFLOW);
    assert_int_equal(cfio_pattern_add(&pattern, (struct cfio_run){0, INT64_MAX, 2, 0}), -EOVERFLOW);
    assert_int_equal(cfio_pattern_add_copies(&pattern, &part, 0, INT64_MAX, 0), -EOVERFLOW);
    assert_int_equal(cfio_pattern_add_copies(&pattern, &part, 0, 3, INT64_MAX), -EOVERFLOW);
    assert_int_equal(cfio_pattern_finish(&pattern, INT64_MAX), -EOVERFLOW);
    assert_int_equal(pattern.size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cursors_visit_every_byte_in_order),
        cmocka_unit_test(ascent_matches_the_offsets),
        cmocka_unit_test(even_pieces_fold_into_one_run),
        cmocka_unit_test(one_take_spans_the_repetitions_of_a_single_run),
        cmocka_unit_test(huge_offsets_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
