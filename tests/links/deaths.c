/* Ends that die, fork or stand still. */
#include "rdma/network.h"
#include "tests/links/harness.h"

#include <signal.h>
#include <unistd.h>

#define LAST_WORDS 3
#define STUFFING   2000 /* messages of the largest size, more than sockets hold */

static char message[CFIO_LINK_MESSAGE_MAX];

static void hear_last_words(void)
{
    struct cfio_hub_event event = next_event();

    EXPECT(cfio_peer_send(event.peer, NULL, 0), 0);
    await_step(1);
    for (int i = 0; i < LAST_WORDS; i++) {
        event = next_event();
        check_numbered(event.message, (long)event.bytes, i);
    }
    event = next_event();
    CHECK(!event.message);
    EXPECT(cfio_peer_send(event.peer, NULL, 0), -ECONNRESET);
    cfio_peer_free(event.peer);
    shared->step++;
}

static void say_last_words(struct cfio_link *link)
{
    for (int i = 0; i < LAST_WORDS; i++)
        EXPECT(cfio_link_send(link, message, make_numbered(message, i)), 0);
    shared->step++;
    die();
}

static void send_and_die(int client)
{
    struct cfio_link *link = connect_link(false);

    (void)client;
    check_echo(link, 0, 0);
    say_last_words(link);
}

/* The child lives until the hub has seen its parent go, and leaves the link unharmed. */
static void fork_and_die(int client)
{
    struct cfio_link *link = connect_link(false);

    (void)client;
    if (fork() == 0) {
        alarm(60);
        cfio_link_forget();
        await_step(2);
        _exit(0);
    }
    check_echo(link, 0, 0);
    say_last_words(link);
}

static void answer_and_die(void)
{
    struct cfio_peer *peer = next_event().peer;

    for (int i = 0; i < LAST_WORDS; i++)
        EXPECT(cfio_peer_send(peer, message, make_numbered(message, i)), 0);
    shared->step++;
    die();
}

static void outlive_hub(int client)
{
    struct cfio_link *link = connect_link(false);

    (void)client;
    EXPECT(cfio_link_send(link, NULL, 0), 0);
    for (int i = 0; i < LAST_WORDS; i++)
        check_numbered(message, cfio_link_receive(link, message, -1), i);
    EXPECT(cfio_link_receive(link, message, -1), -ECONNRESET);
    EXPECT(cfio_link_send(link, NULL, 0), -ECONNRESET);
    EXPECT(cfio_link_settle(link), -ECONNRESET);
    cfio_link_close(link);
    if (is_shm()) /* a port, unlike the socket's name, may have a new owner by now */
        EXPECT(cfio_link_connect(&shared->address, false, &link), -ECONNREFUSED);
}

static void stall_and_die(void)
{
    for (int i = 0; i < 2; i++)
        EXPECT(cfio_peer_send(next_event().peer, NULL, 0), 0);
    usleep(300000);
    die();
}

static void block_on_hub(int client)
{
    struct cfio_link *link = connect_link(false);
    int error;

    check_echo(link, 0, 0);
    shared->step++;
    await_step(2);
    while (
        !(error = client ? cfio_link_settle(link) : cfio_link_send(link, message, sizeof message)))
        continue;
    EXPECT(error, -ECONNRESET);
    cfio_link_close(link);
}

/* For longer than a cut takes to show, the hub reads nothing and client 0 is stopped. */
static void stand_still(void)
{
    struct cfio_peer *stopped = next_event().peer;

    for (int i = 0; i < STUFFING; i++)
        EXPECT(cfio_peer_send(stopped, message, sizeof message), 0);
    EXPECT(kill(shared->client_pids[0], SIGSTOP), 0);
    shared->step++;
    CHECK(next_event().message);
    sleep(CFIO_NETWORK_SILENCE_MS / 1000 + 3);
    for (int i = 1; i < STUFFING; i++)
        CHECK(next_event().message);
    expect_departure();
    EXPECT(kill(shared->client_pids[0], SIGCONT), 0);
    expect_departure();
}

static void be_patient(int client)
{
    await_step(client);
    struct cfio_link *link = connect_link(false);

    if (client == 0) {
        EXPECT(cfio_link_send(link, NULL, 0), 0);
        EXPECT(cfio_link_settle(link), 0);
        await_step(1);
    }
    for (int i = 0; i < STUFFING; i++)
        EXPECT(client ? cfio_link_send(link, message, sizeof message)
                      : cfio_link_receive(link, message, -1),
               client ? 0 : sizeof message);
    cfio_link_close(link);
}

const struct test_case death_cases[] = {
    {"client-death", 1, hear_last_words, send_and_die, NULL},
    {"fork", 1, hear_last_words, fork_and_die, NULL},
    {"hub-death", 1, answer_and_die, outlive_hub, NULL},
    {"blocked-on-dead-hub", 2, stall_and_die, block_on_hub, NULL},
    {"standstill", 2, stand_still, be_patient, "tcp verbs"},
    {0},
};
