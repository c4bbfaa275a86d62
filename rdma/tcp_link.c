/* The connecting end of a TCP link. */
#include "rdma/dial.h"
#include "rdma/network.h"
#include "rdma/socket.h"
#include "rdma/tcp.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define READ_BYTES (16 * CFIO_KIB)

struct tcp_link {
    struct cfio_link link;
    int control;
    int lifeline;
};

static struct tcp_link *tcp_of(struct cfio_link *link)
{
    return CFIO_CONTAINER(link, struct tcp_link, link);
}

static int open_socket(struct cfio_hub_address *route, struct cfio_request *request,
                       enum cfio_purpose purpose)
{
    struct cfio_welcome welcome;
    int fd = cfio_dial_network(route);

    if (fd < 0)
        return fd;
    request->purpose = purpose;
    int error = cfio_dial_request(fd, request, NULL, &welcome, NULL);
    if (!error && purpose != CFIO_PURPOSE_TCP_LIFELINE)
        error = cfio_network_watch_silence(fd, false);
    return error ? cfio_fd_fail(fd, error) : fd;
}

static int open_sockets(struct tcp_link *tcp, struct cfio_hub_address route,
                        struct cfio_request *request)
{
    int data = -1;

    if (getentropy(&request->link_id, sizeof request->link_id))
        return -errno;
    tcp->lifeline = open_socket(&route, request, CFIO_PURPOSE_TCP_LIFELINE);
    if (tcp->lifeline < 0)
        return tcp->lifeline;
    if (request->region_bytes && (data = open_socket(&route, request, CFIO_PURPOSE_TCP_DATA)) < 0)
        return data;
    tcp->control = open_socket(&route, request, CFIO_PURPOSE_TCP);
    if (tcp->control < 0)
        return cfio_fd_fail(data, tcp->control);
    return data < 0 ? 0 : cfio_tcp_feed(data);
}

int cfio_tcp_connect(const struct cfio_hub_address *address, struct cfio_request *request,
                     struct cfio_link **link)
{
    struct tcp_link *tcp = malloc(sizeof *tcp);

    if (!tcp)
        return -ENOMEM;
    *tcp = (struct tcp_link){.control = -1, .lifeline = -1};
    int error = open_sockets(tcp, *address, request);
    if (error)
        cfio_tcp_close(&tcp->link);
    else
        *link = &tcp->link;
    return error;
}

void cfio_tcp_close(struct cfio_link *link)
{
    struct tcp_link *tcp = tcp_of(link);

    cfio_fd_close(&tcp->control);
    cfio_fd_close(&tcp->lifeline);
    free(tcp);
}

int cfio_tcp_end_lifeline(int *lifeline, int control)
{
    int error = cfio_network_ending(*lifeline);

    cfio_fd_close(lifeline);
    if (!error)
        return cfio_network_watch_silence(control, true);
    /* What has arrived can still be read, and nothing waits any more. */
    (void)shutdown(control, SHUT_RDWR);
    return error;
}

static int await_control(struct tcp_link *tcp, short events, int64_t deadline_ns, int wake_fd)
{
    struct pollfd fds[] = {
        {tcp->control, events, 0}, {tcp->lifeline, POLLIN, 0}, {wake_fd, POLLIN, 0}};
    int error = cfio_fd_poll(fds, CFIO_COUNT(fds), deadline_ns);

    if (error)
        return error;
    if (fds[1].revents && (error = cfio_tcp_end_lifeline(&tcp->lifeline, tcp->control)))
        (void)cfio_link_lost(&tcp->link, strerror(-error));
    return fds[2].revents ? -EINTR : 0;
}

int cfio_tcp_send(struct cfio_link *link, struct cfio_frame frame, const void *message)
{
    struct tcp_link *tcp = tcp_of(link);
    size_t done = 0;
    int error = 0;

    while (done < sizeof frame + frame.bytes && !error) {
        size_t head = MIN(done, sizeof frame), body = done - head;
        struct iovec parts[] = {{(char *)&frame + head, sizeof frame - head},
                                {(char *)message + body, frame.bytes - body}};
        struct msghdr header = {.msg_iov = parts, .msg_iovlen = CFIO_COUNT(parts)};
        ssize_t sent = sendmsg(tcp->control, &header, MSG_NOSIGNAL);

        if (sent >= 0)
            done += (size_t)sent;
        else if (errno == EAGAIN)
            error = await_control(tcp, POLLOUT, CFIO_DEADLINE_NEVER, -1);
        else if (errno != EINTR)
            error = -ECONNRESET;
    }
    return error;
}

int cfio_tcp_read(struct cfio_link *link, int64_t deadline_ns, int wake_fd)
{
    struct tcp_link *tcp = tcp_of(link);
    void *room = cfio_fifo_reserve(&link->inbox, READ_BYTES);
    int error = room ? 0 : -ENOMEM;

    /* Every output call looks for notices, and a read is the cheaper way to find none. */
    bool only_looks = deadline_ns == CFIO_DEADLINE_NOW && wake_fd < 0;

    while (!error && (only_looks || !(error = await_control(tcp, POLLIN, deadline_ns, wake_fd)))) {
        ssize_t got = cfio_socket_read(tcp->control, room, READ_BYTES, NULL);

        if (got > 0) {
            link->inbox.end += (size_t)got;
            break;
        }
        if (got != -EAGAIN)
            error = -ECONNRESET;
        else if (only_looks)
            error = -EAGAIN;
    }
    return error;
}
