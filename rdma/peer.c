/* A peer's life in the hub, and the frames to and from it. */
#include "common/log.h"
#include "rdma/backend.h"
#include "rdma/shm.h"

#include <errno.h>
#include <string.h>
#include <utlist.h>

void cfio_hub_admit(struct cfio_hub *hub, struct cfio_peer *peer,
                    const struct cfio_backend *backend, const struct cfio_request *request)
{
    *peer = (struct cfio_peer){
        .backend = backend,
        .hub = hub,
        .rank = request->rank,
        .region_bytes = request->region_bytes,
        .block_bytes = request->block_bytes,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    DL_APPEND(hub->peers, peer);
}

void cfio_peer_lost(const struct cfio_peer *peer, const char *why)
{
    cfio_log(CFIO_LOG_ERROR, "lost the %s link from rank %d: %s", peer->backend->name, peer->rank,
             why);
}

void cfio_peer_drop(struct cfio_peer *peer, const char *why)
{
    if (peer->leaving)
        return;
    if (why)
        cfio_peer_lost(peer, why);
    peer->leaving = true;
    DL_DELETE(peer->hub->peers, peer);
    DL_APPEND(peer->hub->leavers, peer);
}

void cfio_peer_free(struct cfio_peer *peer)
{
    cfio_fifo_free(&peer->inbox);
    cfio_fifo_free(&peer->backlog);
    pthread_mutex_destroy(&peer->lock);
    peer->backend->free(peer);
}

void **cfio_peer_context(struct cfio_peer *peer)
{
    return &peer->context;
}

static void push_backlog(struct cfio_peer *peer)
{
    struct cfio_fifo *backlog = &peer->backlog;

    if (cfio_fifo_bytes(backlog) && !peer->gone)
        cfio_fifo_consume(
            backlog, peer->backend->push(peer, cfio_fifo_front(backlog), cfio_fifo_bytes(backlog)));
}

void cfio_peer_flush(struct cfio_peer *peer)
{
    pthread_mutex_lock(&peer->lock);
    push_backlog(peer);
    pthread_mutex_unlock(&peer->lock);
}

static int send_frame(struct cfio_peer *peer, struct cfio_frame frame, const void *message)
{
    int error = 0;

    pthread_mutex_lock(&peer->lock);
    bool stalled = cfio_fifo_bytes(&peer->backlog) > 0; /* then a flush is due anyway */
    unsigned char *room = cfio_fifo_reserve(&peer->backlog, sizeof frame + frame.bytes);
    if (peer->gone) {
        error = -ECONNRESET;
    } else if (!room) {
        error = -ENOMEM;
    } else {
        memcpy(room, &frame, sizeof frame);
        if (frame.bytes)
            memcpy(room + sizeof frame, message, frame.bytes);
        peer->backlog.end += sizeof frame + frame.bytes;
        if (!stalled)
            push_backlog(peer);
    }
    pthread_mutex_unlock(&peer->lock);
    return error;
}

int cfio_peer_send(struct cfio_peer *peer, const void *message, size_t bytes)
{
    if (bytes > CFIO_LINK_MESSAGE_MAX)
        return -EMSGSIZE;
    return send_frame(peer, (struct cfio_frame){CFIO_FRAME_MESSAGE, (uint32_t)bytes}, message);
}

static void take_frame(struct cfio_peer *peer, struct cfio_frame frame, const void *message)
{
    if (frame.kind == CFIO_FRAME_SETTLE) {
        if (send_frame(peer, frame, NULL))
            peer->hub->error = -ENOMEM;
        return;
    }
    void *room = cfio_hub_enter(peer, cfio_shm_hub_ticket(peer->hub->shm), frame.bytes);
    if (room)
        memcpy(room, message, frame.bytes);
}

void cfio_peer_received(struct cfio_peer *peer, const void *data, size_t bytes)
{
    struct cfio_fifo *inbox = &peer->inbox;
    struct cfio_frame frame;

    if (cfio_fifo_append(inbox, data, bytes))
        peer->hub->error = -ENOMEM;
    while (!peer->leaving && cfio_fifo_bytes(inbox) >= sizeof frame) {
        memcpy(&frame, cfio_fifo_front(inbox), sizeof frame);
        if (!cfio_frame_is_valid(frame)) {
            cfio_peer_drop(peer, "it sent a malformed frame");
            return;
        }
        if (cfio_fifo_bytes(inbox) < sizeof frame + frame.bytes)
            return;
        take_frame(peer, frame, cfio_fifo_front(inbox) + sizeof frame);
        cfio_fifo_consume(inbox, sizeof frame + frame.bytes);
    }
}
