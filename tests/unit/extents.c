// sources: server/extents.c server/window.c server/caller.c rdma/wire.c common/runs.c common/log.c
// sources: common/write.c
/* Batches of random pieces against a plain array. The test stands in for the hub and the stats. */
#include "server/extents.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define FILE_BYTES    ((int64_t)(10 * CFIO_MIB))
#define STAGING_BYTES (48 * CFIO_MIB)

static _Alignas(64) char staging[STAGING_BYTES];
static char expected[FILE_BYTES], actual[FILE_BYTES];
static size_t staged_bytes, pieces, released;
static uint64_t counters[CFIO_COUNTER_KINDS];
static struct cfio_task *batch;
static struct cfio_caller caller = {.references = 1};
static struct cfio_extents *extents;
static bool remote;
static size_t bridge_bytes;
static int fetch_error;
static int fd;

int cfio_hub_fetch(struct cfio_hub *hub, struct cfio_fetch *fetches, size_t count)
{
    (void)hub;
    for (struct cfio_fetch *fetch = fetches; fetch < fetches + count; fetch++) {
        const char *bytes = staging + fetch->ref.offset;

        assert_true(fetch->ref.bytes && fetch->ref.offset + fetch->ref.bytes <= staged_bytes);
        fetch->data = remote ? memcpy(fetch->spare, bytes, fetch->ref.bytes) : bytes;
    }
    return fetch_error;
}

int cfio_peer_send(struct cfio_peer *peer, const void *bytes, size_t length)
{
    const struct cfio_message *message = cfio_wire_decode(bytes, length, CFIO_ROLE_REPLIES, 1);

    (void)peer;
    assert_true(message && message->op == CFIO_OP_RELEASE);
    released += message->tail_bytes / sizeof(uint64_t);
    return 0;
}

void **cfio_peer_context(struct cfio_peer *peer)
{
    return (void **)peer;
}

void cfio_peer_free(struct cfio_peer *peer)
{
    fail_msg("peer %p was freed while in use", (void *)peer);
}

void cfio_stats_count(enum cfio_counter counter, uint64_t amount)
{
    counters[counter] += amount;
}

static int64_t below(int64_t limit)
{
    return lrand48() % limit;
}

static void begin(void)
{
    memset(expected, '.', sizeof expected);
    memset(counters, 0, sizeof counters);
    assert_int_equal(pwrite(fd, expected, sizeof expected, 0), sizeof expected);
    staged_bytes = pieces = released = 0;
    fetch_error = 0;
    bridge_bytes = 0;
}

/* Stages a piece with bytes of its own, and applies it to the model. */
static void stage(const struct cfio_run *runs, uint32_t count)
{
    struct cfio_piece piece = {.first = runs->offset, .end = cfio_run_end(&runs[count - 1])};
    char *data = staging + staged_bytes + cfio_wire_table_bytes(count);
    uint32_t noise = (uint32_t)lrand48();

    memcpy(staging + staged_bytes, runs, count * sizeof *runs);
    for (const struct cfio_run *run = runs; run < runs + count; run++)
        for (int64_t k = 0; k < run->count; k++)
            for (int64_t i = 0; i < run->length; i++) {
                noise = noise * 1664525 + 1013904223;
                expected[run->offset + k * run->stride + i] = data[piece.data_bytes++] =
                    (char)(noise >> 24);
            }
    piece.run_count = count;
    piece.ref = (struct cfio_ref){staged_bytes,
                                  (uint32_t)cfio_wire_table_bytes(count) + piece.data_bytes, 0};
    staged_bytes += roundup((size_t)piece.ref.bytes, CFIO_PIECE_ALIGN);
    struct cfio_task *task = CFIO_NEW(struct cfio_task, .caller = &caller,
                                      .message = CFIO_MESSAGE(CFIO_OP_WRITE, .piece = piece));
    DL_APPEND(batch, task);
    pieces++;
}

static void stage_at_random(int64_t longest)
{
    struct cfio_run runs[4];
    int64_t at = below(FILE_BYTES - longest);
    uint32_t count = 0;

    do {
        struct cfio_run run = {at, 1 + below(longest), 1, 0};

        run.stride = run.length + below(1 + below(3) * longest);
        run.count += below(MIN(200000 / run.length, (FILE_BYTES - at) / run.stride / 2) + 1) / 2;
        runs[count++] = run;
        at = cfio_run_end(&run) + below(2) * below(FILE_BYTES / 4);
    } while (count < CFIO_COUNT(runs) && at < FILE_BYTES - longest && below(3));
    stage(runs, count);
}

static int write_batch(int target)
{
    struct cfio_task *task, *next;
    int error = cfio_extents_write(extents, &(struct cfio_sink){target, bridge_bytes}, batch);

    DL_FOREACH_SAFE (batch, task, next)
        free(task);
    batch = NULL;
    assert_int_equal(released, pieces);
    return error;
}

static void write_and_compare(void)
{
    assert_int_equal(write_batch(fd), 0);
    assert_int_equal(lseek(fd, 0, SEEK_END), sizeof expected);
    assert_int_equal(pread(fd, actual, sizeof actual, 0), sizeof actual);
    assert_int_equal(memcmp(actual, expected, sizeof expected), 0);
}

static void later_pieces_win_and_holes_stay(void **state)
{
    (void)state;
    srand48(1);
    for (int round = 0; round < 24; round++) {
        begin();
        remote = round % 2;
        bridge_bytes = round % 5 ? 100 : 0;
        for (int64_t left = 1 + below(round % 3 ? 60 : 3); left--;)
            stage_at_random(round % 4 < 2 ? 200000 : 90);
        write_and_compare();
    }
}

static void a_window_with_more_than_one_pass_keeps_its_order(void **state)
{
    (void)state;
    begin();
    remote = true;
    for (int i = 0; i < 30; i++)
        stage(&(struct cfio_run){3 * (int64_t)CFIO_MIB + below(1000000), 900000, 1, 0}, 1);
    for (int i = 0; i < 10000; i++)
        stage(&(struct cfio_run){3 * (int64_t)CFIO_MIB + below(2000000), 1 + below(300), 1, 0}, 1);
    write_and_compare();
}

/* Each client's whole tile comes before the next one's, as after a collective write. */
static void tiles_merge_into_large_writes(void **state)
{
    const int64_t widths[] = {8, 500, 3000};

    (void)state;
    for (size_t i = 0; i < CFIO_COUNT(widths); i++) {
        int64_t width = widths[i], row = 3 * width, band = 500000 / width;

        begin();
        for (int64_t tile = 0; tile < 3; tile++)
            for (int64_t first = 0; first < 6 * band; first += band)
                stage(&(struct cfio_run){77 + first * row + tile * width, width, band, row}, 1);
        write_and_compare();
        assert_int_equal(counters[CFIO_COUNTER_BYTES_WRITTEN], 6 * band * row);
        assert_true(counters[CFIO_COUNTER_BYTES_WRITTEN_BIG] * 10 >=
                    counters[CFIO_COUNTER_BYTES_WRITTEN] * 9);
    }
}

static void short_gaps_are_bridged_only_where_allowed(void **state)
{
    const struct cfio_run runs[] = {{5, 4, 20000, 12}, {300000, 4, 20000, 12}};

    (void)state;
    begin();
    stage(runs, 2);
    write_and_compare();
    assert_int_equal(counters[CFIO_COUNTER_WRITE_CALLS], 40000);

    begin();
    bridge_bytes = 8;
    stage(runs, 2);
    write_and_compare();
    assert_int_equal(counters[CFIO_COUNTER_WRITE_CALLS], 2);

    /* Past the end of the file, a gap is zeros. */
    begin();
    bridge_bytes = 8;
    assert_int_equal(ftruncate(fd, 1000), 0);
    memset(expected + 1000, 0, sizeof expected - 1000);
    stage(runs, 2);
    stage(&(struct cfio_run){FILE_BYTES - 1, 1, 1, 0}, 1);
    write_and_compare();
}

static void errors_are_returned_and_every_piece_is_released(void **state)
{
    struct cfio_run run = {0, 100, 9, (int64_t)CFIO_MIB};

    (void)state;
    begin();
    stage(&run, 1);
    assert_int_equal(write_batch(-1), -EBADF);

    stage(&run, 1);
    fetch_error = -ECONNRESET;
    assert_int_equal(write_batch(fd), -ECONNRESET);

    begin();
    stage(&run, 1);
    ((struct cfio_run *)(void *)staging)->length++;
    assert_int_equal(write_batch(fd), -EPROTO);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_pieces_win_and_holes_stay),
        cmocka_unit_test(a_window_with_more_than_one_pass_keeps_its_order),
        cmocka_unit_test(tiles_merge_into_large_writes),
        cmocka_unit_test(short_gaps_are_bridged_only_where_allowed),
        cmocka_unit_test(errors_are_returned_and_every_piece_is_released),
    };

    fd = memfd_create("extents", 0);
    extents = cfio_extents_new(NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
