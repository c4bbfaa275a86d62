/* The one thread of a client that sends staged bytes to all its TCP servers. */
#include "common/log.h"
#include "common/thread.h"
#include "rdma/region.h"
#include "rdma/socket.h"
#include "rdma/tcp.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>

struct feed {
    int fd;
    size_t ref_bytes;    /* how much of `ref` has arrived */
    struct cfio_ref ref; /* what is left to send */
};

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static int epoll_fd = -1;

/* Returns -EAGAIN if the socket is not ready. */
static int advance(struct feed *feed)
{
    struct cfio_ref *ref = &feed->ref;

    if (feed->ref_bytes < sizeof *ref) {
        ssize_t got = cfio_socket_read(feed->fd, (char *)ref + feed->ref_bytes,
                                       sizeof *ref - feed->ref_bytes, NULL);
        if (got < 0)
            return (int)got;
        feed->ref_bytes += (size_t)got;
        return 0;
    }
    if (!cfio_ref_is_inside(*ref, cfio_region.bytes, cfio_region.block_bytes))
        return -EFAULT;
    /* This lends the pages without a copy. The thread has SIGPIPE blocked. */
    ssize_t sent = sendfile(feed->fd, cfio_region.fd, &(off_t){(off_t)ref->offset}, ref->bytes);
    if (sent < 0)
        return -errno;
    ref->offset += (size_t)sent;
    ref->bytes -= (uint32_t)sent;
    if (!ref->bytes)
        feed->ref_bytes = 0;
    return 0;
}

static int arm(struct feed *feed, int operation)
{
    struct epoll_event event = {feed->ref_bytes < sizeof feed->ref ? EPOLLIN : EPOLLOUT, {feed}};

    return epoll_ctl(epoll_fd, operation, feed->fd, &event) ? -errno : 0;
}

/* Stops after a while, so that one server cannot starve the others. */
static void serve(struct feed *feed)
{
    int error = 0;

    for (int i = 0; i < CFIO_TCP_REFS_AT_ONCE && !error; i++)
        error = advance(feed);
    if ((!error || error == -EAGAIN || error == -EINTR) && !arm(feed, EPOLL_CTL_MOD))
        return;
    (void)arm(feed, EPOLL_CTL_DEL);
    cfio_fd_close(&feed->fd);
    free(feed);
}

static void run(void *unused)
{
    (void)unused;
    for (;;) {
        struct epoll_event event;
        int count = epoll_wait(epoll_fd, &event, 1, -1);

        if (count > 0)
            serve(event.data.ptr);
        else if (errno != EINTR)
            cfio_fatal("cannot wait for the I/O servers' requests: %m");
    }
}

static int start(void)
{
    if (epoll_fd >= 0)
        return 0;
    epoll_fd = cfio_fd_keep(epoll_create1(EPOLL_CLOEXEC));
    int error = epoll_fd < 0 ? epoll_fd : cfio_thread_start(NULL, "cfio-feeder", run, NULL);
    if (error)
        cfio_fd_close(&epoll_fd);
    return error;
}

int cfio_tcp_feed(int fd)
{
    struct feed *feed = calloc(1, sizeof *feed);

    if (!feed)
        return cfio_fd_fail(fd, -ENOMEM);
    feed->fd = fd;
    pthread_mutex_lock(&start_lock);
    int error = start();
    pthread_mutex_unlock(&start_lock);
    if (!error)
        error = arm(feed, EPOLL_CTL_ADD);
    if (!error)
        return 0; /* NOLINT(clang-analyzer-unix.Malloc): epoll holds the feed. */
    free(feed);
    return cfio_fd_fail(fd, error);
}
