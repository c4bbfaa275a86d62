#include "rdma/socket.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

union passed_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(CFIO_PASSED_FDS * sizeof(int))];
};

int cfio_socket_open(int family)
{
    return cfio_fd_keep(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

socklen_t cfio_socket_local_name(const struct cfio_hub_address *hub, struct sockaddr_un *name)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(name->sun_path + 1, sizeof name->sun_path - 1, "cfioshim-%016" PRIx64,
                          hub->socket_name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

bool cfio_socket_is_ours(int fd)
{
    struct ucred peer;
    socklen_t length = sizeof peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

static int await(int fd, short events, int64_t deadline_ns)
{
    int error = cfio_fd_poll(&(struct pollfd){.fd = fd, .events = events}, 1, deadline_ns);

    return error == -EAGAIN ? -ETIMEDOUT : error;
}

static void attach_fds(struct msghdr *header, union passed_space *space, const int *passed)
{
    size_t bytes = (size_t)(CFIO_PASSED_FDS - (passed[CFIO_PASSED_FDS - 1] < 0)) * sizeof(int);

    memset(space, 0, sizeof *space);
    space->header.cmsg_level = SOL_SOCKET;
    space->header.cmsg_type = SCM_RIGHTS;
    space->header.cmsg_len = CMSG_LEN(bytes);
    memcpy(space->bytes + CMSG_LEN(0), passed, bytes);
    header->msg_control = space;
    header->msg_controllen = CMSG_SPACE(bytes);
}

int cfio_socket_send(int fd, const void *data, size_t bytes, const int *passed, int64_t deadline_ns)
{
    union passed_space space;
    struct iovec rest = {(void *)data, bytes};
    struct msghdr header = {.msg_iov = &rest, .msg_iovlen = 1};
    int error = 0;

    if (passed)
        attach_fds(&header, &space, passed);
    while (rest.iov_len && !error) {
        ssize_t sent = sendmsg(fd, &header, MSG_NOSIGNAL);

        if (sent >= 0) {
            rest = (struct iovec){(char *)rest.iov_base + sent, rest.iov_len - (size_t)sent};
            header.msg_controllen = 0;
        } else if (errno == EAGAIN) {
            error = await(fd, POLLOUT, deadline_ns);
        } else if (errno != EINTR) {
            error = errno == EPIPE ? -ECONNRESET : -errno;
        }
    }
    return error;
}

static void detach_fds(const union passed_space *space, int *passed)
{
    size_t count = (space->header.cmsg_len - CMSG_LEN(0)) / sizeof(int);

    for (size_t i = 0; i < count && i < CFIO_PASSED_FDS; i++) {
        int fd;

        memcpy(&fd, space->bytes + CMSG_LEN(0) + i * sizeof fd, sizeof fd);
        if (passed[i] < 0)
            passed[i] = cfio_fd_keep(fd);
        else
            close(fd);
    }
}

ssize_t cfio_socket_read(int fd, void *data, size_t bytes, int *passed)
{
    union passed_space space;
    struct iovec room = {data, bytes};
    struct msghdr header = {.msg_iov = &room, .msg_iovlen = 1};
    ssize_t got;

    if (passed) {
        header.msg_control = &space;
        header.msg_controllen = sizeof space;
    }
    do
        got = recvmsg(fd, &header, MSG_CMSG_CLOEXEC);
    while (got < 0 && errno == EINTR);
    if (got <= 0)
        return got ? -errno : -ECONNRESET;
    if (passed && header.msg_controllen && space.header.cmsg_type == SCM_RIGHTS)
        detach_fds(&space, passed);
    return got;
}

int cfio_socket_receive(int fd, void *data, size_t bytes, int *passed, int64_t deadline_ns)
{
    int error = 0;

    for (size_t done = 0; done < bytes && !error;) {
        ssize_t got = cfio_socket_read(fd, (char *)data + done, bytes - done, passed);

        if (got > 0)
            done += (size_t)got;
        else
            error = got == -EAGAIN ? await(fd, POLLIN, deadline_ns) : (int)got;
    }
    return error;
}

bool cfio_tokens_match(const void *left, const void *right, size_t bytes)
{
    const volatile unsigned char *a = left, *b = right;
    int difference = 0;

    for (size_t i = 0; i < bytes; i++)
        difference |= a[i] ^ b[i];
    return !difference;
}
