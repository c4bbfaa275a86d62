// sources: server/ledger/*.c server/caller.c rdma/wire.c common/job.c common/log.c
/*
 * The ledger, given messages in orders that a real job produces only by chance. The test stands
 * in for the links and keeps what the ledger sends. Each case runs in a process of its own.
 */
#include "server/ledger/ledger.h"

#include "common/job.h"
#include "common/stats.h"
#include "server/courier.h"
#include "server/fate.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    INODE = 1000
};

static struct cfio_board board;
static struct cfio_caller client = {.role = CFIO_ROLE_LEDGER, .references = 1};
static struct cfio_caller other = {.role = CFIO_ROLE_LEDGER, .index = 1, .references = 1};
static struct cfio_caller server = {.role = CFIO_ROLE_SERVER, .references = 1};
static struct cfio_message last[CFIO_OP_COUNT];
static int sent[CFIO_OP_COUNT];

void cfio_courier_post(int to, const struct cfio_message *message)
{
    (void)to;
    last[message->op] = *message;
    sent[message->op]++;
}

void cfio_courier_broadcast(const struct cfio_message *message)
{
    cfio_courier_post(0, message);
}

void cfio_courier_greet(int to)
{
    cfio_courier_post(to, &CFIO_MESSAGE(CFIO_OP_HELLO));
}

int cfio_peer_send(struct cfio_peer *peer, const void *message, size_t bytes)
{
    (void)peer, (void)bytes;
    cfio_courier_post(-1, message);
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

void cfio_fate_expect_end(void)
{
}

void cfio_stats_count(enum cfio_counter counter, uint64_t amount)
{
    (void)counter, (void)amount;
}

#define SEND(caller, ...) cfio_ledger_handle(&(caller), &CFIO_MESSAGE(__VA_ARGS__))

/* Returns how many replies have been sent since the last call. */
static int replies(void)
{
    int count = sent[CFIO_OP_REPLY];

    sent[CFIO_OP_REPLY] = 0;
    return count;
}

static void ask_to_enroll(struct cfio_caller *caller, uint64_t stream, uint64_t inode,
                          enum cfio_stream_kind kind)
{
    SEND(*caller, CFIO_OP_ENROLL,
         .plan = {.stream = stream,
                  .identity = {1, inode},
                  .layout = {.block_bytes = stream, .step = 1, .owners = 1},
                  .kind = kind});
    cfio_ledger_end_round();
}

static struct cfio_message enroll(struct cfio_caller *caller, uint64_t stream, uint64_t inode,
                                  enum cfio_stream_kind kind)
{
    ask_to_enroll(caller, stream, inode, kind);
    cfio_ledger_end_round();
    assert_int_equal(replies(), 1);
    return last[CFIO_OP_REPLY];
}

static void land(uint64_t commit, int failure)
{
    struct cfio_packet packet = {CFIO_MESSAGE(CFIO_OP_LANDED, .id = commit, .failure = failure),
                                 ""};

    cfio_wire_print(&packet, "test file: %d", failure);
    cfio_ledger_handle(&server, &packet.message);
}

static bool is_stopping(void)
{
    return sent[CFIO_OP_DRAIN] && last[CFIO_OP_DRAIN].flags & CFIO_DRAIN_FINAL;
}

static void waiters_cover_earlier_commits_only(void)
{
    enroll(&client, 2, INODE + 1, CFIO_STREAM_EXTENTS);
    SEND(client, CFIO_OP_PLEDGE, .stream = 1, .id = 11);
    SEND(client, CFIO_OP_PLEDGE, .stream = 2, .id = 12);
    SEND(other, CFIO_OP_AWAIT_COMMITS);
    SEND(client, CFIO_OP_PLEDGE, .stream = 2, .id = 13);
    land(12, 0);
    assert_int_equal(replies(), 0);
    land(11, 0);
    assert_int_equal(replies(), 1);
}

static void a_hold_just_behind_a_newcomer_reaches_its_owner_first(void)
{
    ask_to_enroll(&client, 2, INODE + 1, CFIO_STREAM_EXTENTS);
    SEND(other, CFIO_OP_HOLD, .inode = INODE + 1, .value = 1);
    cfio_ledger_end_round();
    assert_true(sent[CFIO_OP_HELD] == 1 && replies() == 0 && !cfio_ledger_has_newcomers());
    SEND(server, CFIO_OP_DRAINED, .id = last[CFIO_OP_DRAIN].id);
    assert_int_equal(replies(), 1);
}

static void a_commit_may_land_before_its_pledge(void)
{
    land(11, 0);
    assert_int_equal(CFIO_BOARD_SLOT(&board, INODE), 1);
    SEND(client, CFIO_OP_PLEDGE, .stream = 1, .id = 11, .flags = CFIO_COMMIT_CLOSE);
    assert_true(!CFIO_BOARD_SLOT(&board, INODE) && !board.streams && board.retired == 1);
    SEND(other, CFIO_OP_HORIZON);
    assert_int_equal(last[CFIO_OP_REPLY].id, 0);
}

static void a_failed_close_stops_the_job_and_dooms_fences(void)
{
    SEND(client, CFIO_OP_PLEDGE, .stream = 1, .id = 11, .flags = CFIO_COMMIT_CLOSE);
    SEND(other, CFIO_OP_AWAIT_COMMITS);
    SEND(server, CFIO_OP_AWAIT_HORIZON, .id = 1);
    land(11, ENOSPC);
    assert_true(is_stopping() && last[CFIO_OP_DOOMED].id == 1);
    SEND(server, CFIO_OP_DRAINED);
    assert_int_equal(last[CFIO_OP_FINISHED].value, EXIT_FAILURE);
    assert_int_equal(replies() + sent[CFIO_OP_REACHED] + sent[CFIO_OP_FORGIVEN], 0);
}

static void a_failed_sync_is_forgiven_once_the_program_knows(void)
{
    SEND(client, CFIO_OP_PLEDGE, .stream = 1, .id = 11);
    land(11, EIO);
    assert_false(is_stopping());
    SEND(client, CFIO_OP_TOLD, .stream = 1);
    SEND(other, CFIO_OP_AWAIT_COMMITS);
    assert_true(replies() == 1 && last[CFIO_OP_FORGIVEN].id == 11 && !is_stopping());
}

static void nothing_overtakes_a_failed_sync_before_that(void)
{
    SEND(client, CFIO_OP_PLEDGE, .stream = 1, .id = 11);
    land(11, EIO);
    SEND(other, CFIO_OP_AWAIT_COMMITS);
    assert_true(replies() == 0 && is_stopping());
}

static void telling_does_not_free_an_earlier_fence(void)
{
    SEND(client, CFIO_OP_PLEDGE, .stream = 1, .id = 11);
    SEND(server, CFIO_OP_AWAIT_HORIZON, .id = 1);
    SEND(client, CFIO_OP_TOLD, .stream = 1);
    land(11, EIO);
    assert_true(is_stopping() && !sent[CFIO_OP_REACHED]);
}

static void a_waited_commit_returns_its_failure(void)
{
    SEND(client, CFIO_OP_PLEDGE, .stream = 1, .id = 11,
         .flags = CFIO_COMMIT_CLOSE | CFIO_COMMIT_WAIT);
    assert_int_equal(replies(), 0);
    land(11, EDQUOT);
    assert_true(replies() == 1 && last[CFIO_OP_REPLY].failure == EDQUOT);
    assert_true(!is_stopping() && !board.streams);
}

static void streams_on_one_file_share_its_layout_or_are_refused(void)
{
    struct cfio_message reply = enroll(&other, 2, INODE, CFIO_STREAM_REPLAY);

    assert_int_equal(reply.flags, CFIO_REFUSAL_CONFLICT);
    SEND(client, CFIO_OP_PLEDGE, .stream = 1, .id = 11, .flags = CFIO_COMMIT_CLOSE);
    reply = enroll(&other, 3, INODE, CFIO_STREAM_REPLAY);
    assert_true(!reply.flags && reply.plan.layout.block_bytes == 1 && reply.plan.previous == 1);
    assert_int_equal(enroll(&client, 4, INODE, CFIO_STREAM_REPLAY).flags, CFIO_REFUSAL_CONFLICT);
    reply = enroll(&other, 5, INODE, CFIO_STREAM_REPLAY);
    assert_true(!reply.flags && reply.plan.had_contents && !reply.plan.previous);
}

static void owners_hear_of_the_first_hold_and_the_last_release(void)
{
    SEND(client, CFIO_OP_HOLD, .inode = INODE, .value = 1);
    SEND(other, CFIO_OP_HOLD, .inode = INODE, .value = 1);
    SEND(client, CFIO_OP_HOLD, .inode = INODE, .value = -1);
    assert_true(sent[CFIO_OP_HELD] == 1 && last[CFIO_OP_HELD].value == 1);
    SEND(other, CFIO_OP_HOLD, .inode = INODE, .value = -1);
    assert_true(sent[CFIO_OP_HELD] == 2 && last[CFIO_OP_HELD].value == -1);
}

static void a_round_that_has_begun_serves_no_later_waiter(void)
{
    SEND(client, CFIO_OP_AWAIT_ALL);
    SEND(other, CFIO_OP_AWAIT_ALL);
    SEND(other, CFIO_OP_AWAIT_ALL);
    SEND(server, CFIO_OP_DRAINED);
    assert_int_equal(replies(), 1);
    SEND(server, CFIO_OP_DRAINED);
    assert_true(replies() == 2 && sent[CFIO_OP_DRAIN] == 2);
}

struct scenario {
    void (*run)(void);
};

/* Every case starts with stream 1 open on INODE. */
static void run_in_child(void **state)
{
    pid_t child = fork();
    int status = 0;

    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        cfio_job = (struct cfio_job){.clients = 2, .servers = 1, .client = -1};
        cfio_ledger_start(&board);
        enroll(&client, 1, INODE, CFIO_STREAM_EXTENTS);
        ((struct scenario *)*state)->run();
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

#define CASE(function)                                                                             \
    {                                                                                              \
#function, run_in_child, NULL, NULL, &(struct scenario)                                    \
        {                                                                                          \
            function                                                                               \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(waiters_cover_earlier_commits_only),
        CASE(a_hold_just_behind_a_newcomer_reaches_its_owner_first),
        CASE(a_commit_may_land_before_its_pledge),
        CASE(a_failed_close_stops_the_job_and_dooms_fences),
        CASE(a_failed_sync_is_forgiven_once_the_program_knows),
        CASE(nothing_overtakes_a_failed_sync_before_that),
        CASE(telling_does_not_free_an_earlier_fence),
        CASE(a_waited_commit_returns_its_failure),
        CASE(streams_on_one_file_share_its_layout_or_are_refused),
        CASE(owners_hear_of_the_first_hold_and_the_last_release),
        CASE(a_round_that_has_begun_serves_no_later_waiter),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
