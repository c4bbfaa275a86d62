/* Messages: their contents, their order, full queues, and waiting. */
#include "tests/links/harness.h"

#include <linux/seccomp.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FLOOD   3000 /* messages, about 3 MiB */
#define TURNS   600
#define RACERS  4
#define SENDERS 3

static char message[CFIO_LINK_MESSAGE_MAX + 1];

static void send_all_sizes(int client)
{
    struct cfio_link *link = connect_link(false);

    (void)client;
    for (size_t power = 1; power < CFIO_LINK_MESSAGE_MAX; power *= 2)
        for (size_t bytes = power > 9 ? power - 9 : 0; bytes <= power + 1; bytes++)
            check_echo(link, bytes, bytes);
    check_echo(link, CFIO_LINK_MESSAGE_MAX, 1);
    EXPECT(cfio_link_send(link, message, sizeof message), -EMSGSIZE);
    check_echo(link, 5, 2);
    cfio_link_close(link);
}

static void join_crowd(int client)
{
    struct cfio_link *link = connect_link(false);

    shared->step++;
    await_step(CLIENTS_MAX);
    for (int i = 0; i < 10; i++)
        check_echo(link, 1000, (uint64_t)client);
    cfio_link_close(link);
}

/* The pauses let the messages of many turns gather, so that the hub has to sort them. */
static void check_turns(void)
{
    for (int turn = 0, left = 0; left < RACERS;) {
        struct cfio_hub_event event = next_event();

        if (!event.message) {
            cfio_peer_free(event.peer);
            if (++left == RACERS)
                EXPECT(turn, TURNS);
            continue;
        }
        check_numbered(event.message, (long)event.bytes, turn);
        if (++turn % 50 == 1)
            usleep(20000);
    }
}

static void take_turns(int client)
{
    struct cfio_link *link = connect_link(false);

    for (int turn = 0; turn < TURNS; turn++) {
        if (scramble((uint64_t)turn) % RACERS != (uint64_t)client)
            continue;
        await_step(turn);
        EXPECT(cfio_link_send(link, message, make_numbered(message, turn)), 0);
        EXPECT(cfio_link_settle(link), 0);
        shared->step++;
    }
    cfio_link_close(link);
}

static void take_turns_mixed(int client)
{
    if (client) {
        config.transport = CFIO_TRANSPORT_SHM;
        EXPECT(cfio_link_setup(&config), 0);
    }
    take_turns(client);
}

static void read_flood_late(void)
{
    for (int i = 0; i < FLOOD; i++) {
        struct cfio_hub_event event = next_event();

        check_numbered(event.message, (long)event.bytes, i);
        if (i == 0)
            usleep(300000);
    }
    expect_departure();
}

/* Closing without a settle must lose nothing either. */
static void flood_hub(int client)
{
    struct cfio_link *link = connect_link(false);

    (void)client;
    for (int i = 0; i < FLOOD; i++)
        EXPECT(cfio_link_send(link, message, make_numbered(message, i)), 0);
    cfio_link_close(link);
}

static struct cfio_link *introduce(void)
{
    struct cfio_link *link = connect_link(false);

    EXPECT(cfio_link_send(link, NULL, 0), 0);
    EXPECT(cfio_link_settle(link), 0);
    return link;
}

static void flood_link(void)
{
    struct cfio_peer *peer = next_event().peer;

    for (int i = 0; i < FLOOD; i++)
        EXPECT(cfio_peer_send(peer, message, make_numbered(message, i)), 0);
    EXPECT(cfio_peer_send(peer, message, sizeof message), -EMSGSIZE);
    shared->step++;
    expect_departure();
}

static void poll_after_settle(int client)
{
    struct cfio_link *link = introduce();

    (void)client;
    await_step(1);
    EXPECT(cfio_link_settle(link), 0);
    for (int i = 0; i < FLOOD; i++)
        check_numbered(message, cfio_link_receive(link, message, 0), i);
    EXPECT(cfio_link_receive(link, message, 0), -EAGAIN);
    cfio_link_close(link);
}

static void *send_series(void *peer)
{
    static _Atomic int senders;
    int words[64] = {senders++};

    for (; words[1] < FLOOD; words[1]++)
        EXPECT(cfio_peer_send(peer, words, sizeof words), 0);
    return NULL;
}

static void send_from_threads(void)
{
    struct cfio_peer *peer = next_event().peer;
    pthread_t threads[SENDERS];

    for (int i = 0; i < SENDERS; i++)
        EXPECT(pthread_create(&threads[i], NULL, send_series, peer), 0);
    CHECK(!next_event().message);
    for (int i = 0; i < SENDERS; i++)
        pthread_join(threads[i], NULL);
    cfio_peer_free(peer);
}

static void receive_series(int client)
{
    struct cfio_link *link = introduce();
    int next[SENDERS] = {0}, words[64];

    (void)client;
    for (int i = 0; i < SENDERS * FLOOD; i++) {
        EXPECT(cfio_link_receive(link, message, -1), sizeof words);
        memcpy(words, message, sizeof words);
        EXPECT(words[1], next[words[0]]++);
    }
    cfio_link_close(link);
}

static long count_sleeps(void)
{
    struct rusage usage;

    EXPECT(getrusage(RUSAGE_THREAD, &usage), 0);
    return usage.ru_nvcsw;
}

static void idle(void)
{
    struct cfio_hub_event event = next_event();

    CHECK(!*cfio_peer_context(event.peer));
    *cfio_peer_context(event.peer) = message;
    EXPECT(cfio_hub_next(hub, &event, 0), -EAGAIN);
    long sleeps = count_sleeps();
    int64_t begin_ns = cfio_now_ns();
    EXPECT(cfio_hub_next(hub, &event, 300), -EAGAIN);
    CHECK(cfio_now_ns() - begin_ns >= 300 * CFIO_NS_PER_MS);
    sleeps = count_sleeps() - sleeps;
    CHECK(sleeps >= 1 && sleeps < 20);
    shared->step++;
    event = next_event();
    CHECK(*cfio_peer_context(event.peer) == message);
    EXPECT(cfio_peer_send(event.peer, "x", 1), 0);
    expect_departure();
}

static void wait_in_all_ways(int client)
{
    struct cfio_link *link = introduce();
    int wake_fd = eventfd(1, 0);
    int64_t begin_ns = cfio_now_ns();

    (void)client;
    EXPECT(cfio_link_receive(link, message, 50), -EAGAIN);
    CHECK(cfio_now_ns() - begin_ns >= 50 * CFIO_NS_PER_MS);
    EXPECT(cfio_link_watch(link, message, wake_fd), -EINTR);
    EXPECT(eventfd_read(wake_fd, &(eventfd_t){0}), 0);
    await_step(1);
    usleep(50000); /* the hub is then asleep */
    EXPECT(cfio_link_send(link, NULL, 0), 0);
    EXPECT(cfio_link_watch(link, message, wake_fd), 1);
    cfio_link_close(link);
}

static void write_board(void)
{
    char *board = cfio_hub_board(hub);

    CHECK(board[0] == 0 && !memcmp(board, board + 1, CFIO_LINK_BOARD_BYTES - 1));
    fill(board, CFIO_LINK_BOARD_BYTES, 7, 0);
    echo(1);
}

static void read_board(int client)
{
    struct cfio_link *link = connect_link(false);
    const void *board = cfio_link_board(link);

    (void)client;
    check_echo(link, 1, 1);
    CHECK(is_shm() ? is_filled(board, CFIO_LINK_BOARD_BYTES, 7, 0) : !board);
    cfio_link_close(link);
}

static void count_quiet_messages(void)
{
    for (int i = 0; i < 100; i++)
        EXPECT(next_event().bytes, 64);
    expect_departure();
}

/* In strict mode the kernel kills a process for any call but read, write and exit. */
static void send_without_system_calls(int client)
{
    struct cfio_link *link = connect_link(false);

    (void)client;
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT), 0);
    for (int i = 0; i < 100; i++)
        if (cfio_link_send(link, message, 64) || cfio_link_receive(link, message, 0) != -EAGAIN)
            syscall(SYS_exit, 1);
    syscall(SYS_exit, 0);
}

const struct test_case message_cases[] = {
    {"sizes", 1, NULL, send_all_sizes, NULL},
    {"crowd", CLIENTS_MAX, NULL, join_crowd, NULL},
    {"order", RACERS, check_turns, take_turns, NULL},
    {"mixed-order", RACERS, check_turns, take_turns_mixed, "tcp verbs"},
    {"full-queue", 1, read_flood_late, flood_hub, NULL},
    {"backlog", 1, flood_link, poll_after_settle, NULL},
    {"sending-threads", 1, send_from_threads, receive_series, NULL},
    {"waiting", 1, idle, wait_in_all_ways, NULL},
    {"board", 1, write_board, read_board, NULL},
    {"no-system-calls", 1, count_quiet_messages, send_without_system_calls, "shm"},
    {0},
};
