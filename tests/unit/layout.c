// sources: shim/layout.c rdma/wire.c
#include "shim/layout.h"

#include "rdma/wire.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void owners_differ_and_stay_within_the_pool(void **state)
{
    (void)state;
    for (int servers = 1; servers < 700; servers += 1 + servers / 8)
        for (uint64_t turn = 0; turn < 40; turn++) {
            struct cfio_layout_wish wish = {.owners = (int)(turn * 7 % 80), .turn = turn};
            struct cfio_layout layout = cfio_layout_shared(&wish, servers);
            struct cfio_layout pool = cfio_layout_pool(servers);
            struct cfio_message open = CFIO_MESSAGE(CFIO_OP_ENROLL, .plan.layout = layout);
            int last = -1;

            assert_non_null(cfio_wire_decode(&open, sizeof open, CFIO_ROLE_LEDGER, servers));
            assert_int_equal(layout.owners, MIN(servers, wish.owners ? MIN(wish.owners, 64) : 4));
            for (uint64_t block = 0; block < layout.owners; block++) {
                uint32_t owner = (uint32_t)cfio_layout_server(&layout, block, servers);

                assert_true((int)owner > last);
                assert_true(layout.owners > pool.owners ||
                            (owner % pool.step == 0 && owner / pool.step < pool.owners));
                last = (int)owner;
            }
        }
}

static void files_take_turns(void **state)
{
    (void)state;
    assert_int_not_equal(cfio_layout_shared(&(struct cfio_layout_wish){.turn = 0}, 8).first,
                         cfio_layout_shared(&(struct cfio_layout_wish){.turn = 1}, 8).first);
}

static uint64_t block_for(uint64_t stripe_bytes, uint64_t disk_block_bytes)
{
    return cfio_layout_shared(&(struct cfio_layout_wish){0, stripe_bytes, disk_block_bytes, 0}, 2)
        .block_bytes;
}

static void blocks_follow_the_hint_and_the_file_system(void **state)
{
    (void)state;
    assert_int_equal(block_for(0, 4096), 4 * CFIO_MIB);
    assert_int_equal(block_for(0, 3 * CFIO_MIB), 6 * CFIO_MIB);
    assert_int_equal(block_for(0, 16 * CFIO_MIB), 16 * CFIO_MIB);
    assert_int_equal(block_for(65536, 4096), 65536);
    assert_int_equal(block_for(5000, 4096), 8192);
    assert_int_equal(block_for(UINT64_MAX, 0), 4 * CFIO_GIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(owners_differ_and_stay_within_the_pool),
        cmocka_unit_test(files_take_turns),
        cmocka_unit_test(blocks_follow_the_hint_and_the_file_system),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
