// sources: shim/netcdf/slab.c
#include "shim/netcdf/slab.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define MAX_RANK   4
#define MAX_COUNT  7
#define MAX_VALUES ((size_t)MAX_COUNT * MAX_COUNT * MAX_COUNT * MAX_COUNT)
#define MAX_CHUNKS 65536 /* 16 along each dimension */

static unsigned short seed[3] = {1, 2, 3};

static size_t below(size_t limit)
{
    return (size_t)nrand48(seed) % limit;
}

struct example {
    size_t start[MAX_RANK], count[MAX_RANK], chunks[MAX_RANK], values, chunk_values;
    ptrdiff_t stride[MAX_RANK], map[MAX_RANK];
    struct cfio_nc_slab slab;
    struct cfio_nc_cut cut;
    int visits[MAX_VALUES];
    int piece_of_chunk[MAX_CHUNKS];
};

static void make_example(struct example *example)
{
    int rank = (int)below(MAX_RANK + 1);
    bool is_strided = below(3) == 0, is_mapped = below(3) == 0;

    memset(example, 0, sizeof *example);
    example->values = example->chunk_values = 1;
    for (int d = rank - 1; d >= 0; d--) {
        example->start[d] = below(5);
        example->count[d] = 1 + below(MAX_COUNT);
        example->stride[d] = is_strided ? 1 + (ptrdiff_t)below(3) : 1;
        example->chunks[d] = 1 + below(4);
        example->map[d] =
            is_mapped && below(2) ? (ptrdiff_t)below(21) - 10 : (ptrdiff_t)example->values;
        example->values *= example->count[d];
        example->chunk_values *= example->chunks[d];
    }
    example->slab =
        (struct cfio_nc_slab){rank, example->start, example->count,
                              is_strided ? example->stride : NULL, is_mapped ? example->map : NULL};
    example->cut =
        (struct cfio_nc_cut){1 + below(200), below(2) ? example->chunks : NULL, below(3) == 0};
}

/* Checks the value at `place` in a piece, which the walk found at `found`. */
static void check_value(struct example *example, const struct cfio_nc_piece *piece, int number,
                        size_t place, ptrdiff_t found)
{
    size_t in_slab = 0, weight = 1, chunk = 0, rest = place;
    ptrdiff_t in_memory = 0;

    for (int d = example->slab.rank - 1; d >= 0; d--) {
        size_t stride = (size_t)example->stride[d];
        size_t in_file = piece->start[d] + rest % piece->count[d] * stride;
        size_t index = (in_file - example->start[d]) / stride;

        assert_int_equal((in_file - example->start[d]) % stride, 0);
        assert_true(index < example->count[d]);
        rest /= piece->count[d];
        in_slab += index * weight;
        weight *= example->count[d];
        in_memory += (ptrdiff_t)index * example->map[d];
        chunk = chunk * 16 + in_file / example->chunks[d] % 16;
    }
    assert_int_equal(found, in_memory);
    example->visits[in_slab]++;
    if (example->cut.keeps_parity) {
        assert_int_equal(place % 2, in_slab % 2);
    } else if (example->cut.chunks && !example->slab.stride) {
        assert_true(!example->piece_of_chunk[chunk] || example->piece_of_chunk[chunk] == number);
        example->piece_of_chunk[chunk] = number;
    }
}

static void check_piece(struct example *example, const struct cfio_nc_piece *piece, int number)
{
    static int memory[4 * MAX_VALUES];
    static struct cfio_nc_walk walk;
    int *origin = memory + MAX_VALUES;

    if (!example->cut.keeps_parity)
        assert_true(piece->values <=
                    MAX(example->cut.max_values, example->cut.chunks ? example->chunk_values : 1));
    cfio_nc_walk_start(&walk, piece, origin, sizeof *memory);
    for (size_t place = 0; place < piece->values;) {
        size_t bytes = (1 + below(piece->values - place)) * sizeof *memory;
        const int *run = (const int *)cfio_nc_walk_take(&walk, &bytes);

        assert_true(bytes > 0);
        for (size_t i = 0; i < bytes / sizeof *memory; i++)
            check_value(example, piece, number, place++, run + i - origin);
    }
}

static void pieces_cover_a_slab_once_and_keep_their_rules(void **state)
{
    static struct example example;
    static struct cfio_nc_piece piece;

    (void)state;
    for (int trial = 0; trial < 3000; trial++) {
        int number = 0;

        make_example(&example);
        cfio_nc_piece_first(&piece, &example.slab, &example.cut);
        do
            check_piece(&example, &piece, ++number);
        while (cfio_nc_piece_next(&piece));
        for (size_t i = 0; i < example.values; i++)
            assert_int_equal(example.visits[i], 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_cover_a_slab_once_and_keep_their_rules),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
