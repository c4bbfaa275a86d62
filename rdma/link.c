/* The connecting end: frames on top of any back end. */
#include "common/log.h"
#include "rdma/backend.h"

#include <errno.h>
#include <string.h>

#define CLOSE_TIMEOUT_MS 5000

/* Going to sleep and being woken takes longer than most replies do. */
#define POLL_NS    150000
#define MAX_MISSES 5

int cfio_link_lost(struct cfio_link *link, const char *why)
{
    /* A link has its back end once it is connected; until then, cfio_link_connect reports. */
    if (link->backend)
        cfio_log(CFIO_LOG_ERROR, "lost the %s link to rank %d: %s", link->backend->name,
                 link->hub_rank, why);
    return -ECONNRESET;
}

static int send_frame(struct cfio_link *link, struct cfio_frame frame, const void *message)
{
    return link->error ? link->error : link->backend->send(link, frame, message);
}

int cfio_link_send(struct cfio_link *link, const void *message, size_t bytes)
{
    if (bytes > CFIO_LINK_MESSAGE_MAX)
        return -EMSGSIZE;
    link->unsettled = true;
    return send_frame(link, (struct cfio_frame){CFIO_FRAME_MESSAGE, (uint32_t)bytes},
                      bytes ? message : "");
}

/* Waits until the inbox holds a whole frame at that offset. */
static int await_frame(struct cfio_link *link, size_t offset, struct cfio_frame *frame,
                       int64_t deadline_ns, int wake_fd)
{
    for (;;) {
        size_t held = cfio_fifo_bytes(&link->inbox) - offset;

        if (held >= sizeof *frame) {
            memcpy(frame, cfio_fifo_front(&link->inbox) + offset, sizeof *frame);
            if (!cfio_frame_is_valid(*frame))
                return link->error = -EPROTO;
            if (held - sizeof *frame >= frame->bytes)
                return 0;
        }
        if (link->error)
            return link->error;
        int error = link->backend->read(link, deadline_ns, wake_fd);
        if (error == -EAGAIN || error == -EINTR)
            return error;
        link->error = error;
    }
}

void cfio_link_herald(struct cfio_link *link)
{
    if (link->backend->herald && !cfio_link_config.is_oversubscribed)
        link->backend->herald(link);
}

/* Polling is in vain while the server needs this very processor, so each miss doubles a pause. */
static int await_reply(struct cfio_link *link, size_t offset, struct cfio_frame *frame,
                       int64_t deadline_ns)
{
    int error = -EAGAIN;

    if (link->sleeps_left) {
        link->sleeps_left--;
    } else if (!cfio_link_config.is_oversubscribed) {
        int64_t until_ns = cfio_now_ns() + POLL_NS;

        cfio_link_herald(link);
        do
            error = await_frame(link, offset, frame, CFIO_DEADLINE_NOW, -1);
        while (error == -EAGAIN && cfio_now_ns() < until_ns);
        link->misses = error ? MIN(link->misses + 1, MAX_MISSES) : 0;
        link->sleeps_left = (1 << link->misses) - 1;
    }
    return error == -EAGAIN ? await_frame(link, offset, frame, deadline_ns, -1) : error;
}

/* The answer follows all that the server sent before, which meanwhile gathers in the inbox. */
static int settle_by_round_trip(struct cfio_link *link, int64_t deadline_ns)
{
    struct cfio_frame frame = {CFIO_FRAME_SETTLE, 0};
    size_t offset = 0;
    int error = send_frame(link, frame, "");

    while (!error && !(error = await_reply(link, offset, &frame, deadline_ns))) {
        if (frame.kind == CFIO_FRAME_SETTLE) {
            unsigned char *answer = cfio_fifo_front(&link->inbox) + offset;

            link->inbox.end -= sizeof frame;
            memmove(answer, answer + sizeof frame, cfio_fifo_bytes(&link->inbox) - offset);
            break;
        }
        offset += sizeof frame + frame.bytes;
    }
    return error;
}

int cfio_link_settle(struct cfio_link *link)
{
    link->unsettled = false;
    if (link->error)
        return link->error;
    if (link->backend->settle)
        return link->backend->settle(link);
    return settle_by_round_trip(link, CFIO_DEADLINE_NEVER);
}

static int receive(struct cfio_link *link, void *message, int64_t deadline_ns, int wake_fd)
{
    struct cfio_frame frame;
    int error = await_frame(link, 0, &frame, deadline_ns, wake_fd);

    if (error)
        return error;
    if (frame.kind != CFIO_FRAME_MESSAGE)
        return link->error = -EPROTO;
    memcpy(message, cfio_fifo_front(&link->inbox) + sizeof frame, frame.bytes);
    cfio_fifo_consume(&link->inbox, sizeof frame + frame.bytes);
    return (int)frame.bytes;
}

int cfio_link_receive(struct cfio_link *link, void *message, int timeout_ms)
{
    return receive(link, message, cfio_deadline_after(timeout_ms), -1);
}

int cfio_link_receive_reply(struct cfio_link *link, void *message)
{
    int error = await_reply(link, 0, &(struct cfio_frame){0}, CFIO_DEADLINE_NEVER);

    return error ? error : cfio_link_receive(link, message, 0);
}

int cfio_link_watch(struct cfio_link *link, void *message, int wake_fd)
{
    return receive(link, message, CFIO_DEADLINE_NEVER, wake_fd);
}

const void *cfio_link_board(const struct cfio_link *link)
{
    return link->board;
}

void cfio_link_close(struct cfio_link *link)
{
    /* Closing a socket that has unread bytes discards the unsent ones. */
    if (link->unsettled && !link->backend->settle)
        (void)settle_by_round_trip(link, cfio_deadline_after(CLOSE_TIMEOUT_MS));
    cfio_fifo_free(&link->inbox);
    link->backend->close(link);
}
