/* Callers that are not of this job, or not well formed. The hub drops them and goes on. */
#include "rdma/backend.h"
#include "rdma/dial.h"
#include "rdma/network.h"
#include "rdma/socket.h"
#include "tests/links/harness.h"

#include <string.h>
#include <unistd.h>

#define NOBODY 65534
#define SILENT 300 /* more than the hub keeps waiting */

static const struct cfio_hub_address *address(void)
{
    return (const void *)&shared->address;
}

static void check_hub_still_serves(void)
{
    struct cfio_link *link = connect_link(false);

    check_echo(link, 100, 1);
    cfio_link_close(link);
}

static int call_hub(void)
{
    struct sockaddr_un name;
    socklen_t length = cfio_socket_local_name(address(), &name);
    int fd = is_shm() ? cfio_socket_open(AF_UNIX)
                      : cfio_network_connect(&address()->ips[0], address()->port);

    CHECK(fd >= 0);
    while (is_shm() && connect(fd, (struct sockaddr *)&name, length))
        EXPECT(errno, EAGAIN);
    return fd;
}

static void expect_dropped(int fd, const void *data, size_t bytes)
{
    (void)cfio_socket_send(fd, data, bytes, NULL, CFIO_DEADLINE_NEVER);
    EXPECT(cfio_socket_receive(fd, &(char){0}, 1, NULL, CFIO_DEADLINE_NEVER), -ECONNRESET);
    cfio_fd_close(&fd);
}

static struct cfio_knock right_knock(void)
{
    struct cfio_knock knock = {CFIO_PROTOCOL_MAGIC, CFIO_PROTOCOL_VERSION, {0}};

    memcpy(knock.token, address()->knock, sizeof knock.token);
    return knock;
}

static void knock_wrongly(int client)
{
    static const char text[] = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
    struct cfio_knock knock = right_knock();

    (void)client;
    expect_dropped(call_hub(), text, sizeof text);
    knock.version++;
    expect_dropped(call_hub(), &knock, sizeof knock);
    knock = right_knock();
    knock.token[CFIO_TOKEN_BYTES - 1] ^= 1;
    expect_dropped(call_hub(), &knock, sizeof knock);
    check_hub_still_serves();
}

static int pass_door(void)
{
    struct cfio_hub_address route = *address();
    int fd = is_shm() ? cfio_dial_local(&route) : cfio_dial_network(&route);

    CHECK(fd >= 0);
    return fd;
}

static void request_wrongly(int client)
{
    struct cfio_request right = {.purpose = is_shm() ? CFIO_PURPOSE_SHM : CFIO_PURPOSE_TCP};
    struct cfio_welcome welcome;

    (void)client;
    memcpy(right.secret, config.secret, sizeof right.secret);
    struct cfio_request wrong[] = {right, right, right, right};
    wrong[0].secret[sizeof right.secret - 1] ^= 1;
    wrong[1].purpose = CFIO_PURPOSES;
    wrong[2].purpose = is_shm() ? CFIO_PURPOSE_TCP : CFIO_PURPOSE_SHM;
    wrong[3].region_bytes = CFIO_MIB; /* without a block size */
    for (size_t i = 0; i < CFIO_COUNT(wrong); i++)
        expect_dropped(pass_door(), &wrong[i], sizeof wrong[i]);
    /* This one lacks its memory, or its other sockets. */
    int fd = pass_door();
    CHECK(cfio_dial_request(fd, &right, NULL, &welcome, NULL) < 0);
    expect_dropped(fd, NULL, 0);
    check_hub_still_serves();
}

static void stay_silent(int client)
{
    int fds[SILENT];

    (void)client;
    for (int i = 0; i < SILENT; i++)
        fds[i] = call_hub();
    EXPECT(cfio_socket_send(fds[SILENT - 1], "c", 1, NULL, CFIO_DEADLINE_NEVER), 0);
    struct cfio_link *link = connect_link(false);
    check_echo(link, 100, 1);
    for (int i = 0; i < SILENT; i++)
        expect_dropped(fds[i], NULL, 0);
    cfio_link_close(link);
}

static void send_malformed_frames(int client)
{
    static char message[CFIO_LINK_MESSAGE_MAX + 1];
    const struct cfio_frame frames[] = {{99, 0}, {CFIO_FRAME_MESSAGE, sizeof message}};

    (void)client;
    for (size_t i = 0; i < CFIO_COUNT(frames); i++) {
        struct cfio_link *link = connect_link(false);

        check_echo(link, 1, 1);
        (void)link->backend->send(link, frames[i], message);
        EXPECT(cfio_link_receive(link, message, -1), -ECONNRESET);
        cfio_link_close(link);
    }
    check_hub_still_serves();
}

/* Even with the job's tokens and secret, neither end deals with another user. */
static void be_another_user(int client)
{
    struct cfio_knock knock = right_knock();
    struct cfio_link *link;

    (void)client;
    EXPECT(seteuid(NOBODY), 0);
    expect_dropped(call_hub(), &knock, sizeof knock);
    EXPECT(cfio_link_connect(&shared->address, false, &link), -EACCES);
    EXPECT(seteuid(0), 0);
    check_hub_still_serves();
}

/* The first address leads elsewhere: to a listener that answers wrongly, or not at all. */
static void meet_impostor(int client)
{
    struct sockaddr_in name = {AF_INET, address()->port, {htonl(INADDR_LOOPBACK + 1)}, {0}};
    struct cfio_hub_address *published = (void *)&shared->address;
    unsigned char heard[sizeof(struct cfio_request)] = {0};

    if (client) {
        await_step(1);
        published->ips[1] = published->ips[0];
        published->ips[0].s6_addr32[3] = name.sin_addr.s_addr;
        published->ip_count = 2;
        check_hub_still_serves();
        check_hub_still_serves();
        return;
    }
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(listener, (struct sockaddr *)&name, sizeof name) && !listen(listener, 2));
    shared->step++;
    for (size_t answer_bytes = 0; answer_bytes <= CFIO_TOKEN_BYTES;
         answer_bytes += CFIO_TOKEN_BYTES) {
        int fd = accept(listener, NULL, NULL);

        EXPECT(write(fd, heard, answer_bytes), answer_bytes);
        EXPECT(recv(fd, heard, sizeof heard, MSG_WAITALL), sizeof(struct cfio_knock));
    }
}

const struct test_case stranger_cases[] = {
    {"wrong-knock", 1, NULL, knock_wrongly, NULL},
    {"wrong-request", 1, NULL, request_wrongly, NULL},
    {"silence", 1, NULL, stay_silent, "shm tcp"},
    {"malformed-frames", 1, NULL, send_malformed_frames, NULL},
    {"impostor", 2, NULL, meet_impostor, "tcp verbs"},
    {"another-user", 1, NULL, be_another_user, ""},
    {0},
};
