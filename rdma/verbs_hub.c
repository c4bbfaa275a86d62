/* The serving end of verbs links. */
#include "rdma/door.h"
#include "rdma/network.h"
#include "rdma/verbs.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define RECEIVES_MAX 256
#define OUTBOX_BYTES CFIO_VERBS_CHUNK_BYTES /* one page, since every peer's is locked in memory */

/* A request's ID is a receive buffer's number, or this plus the length of a send. */
#define SENT (UINT64_C(1) << 32)

struct verbs_peer {
    struct cfio_verbs_source source;
    struct cfio_watch watch;
    int lifeline;
    struct ibv_qp *message_qp;
    struct ibv_mr *outbox; /* a ring */
    /* The chunks posted are counted under the peer's lock, the rest by the hub's thread. */
    uint32_t posted_chunks, posted_bytes;
    _Atomic uint32_t sent_chunks, sent_bytes, taken_chunks;
    uint32_t qp_number;
    UT_hash_handle hh;
};

struct cfio_verbs_hub {
    struct cfio_hub *hub;
    struct cfio_watch watch;
    struct cfio_verbs_completions completions;
    struct ibv_srq *srq;
    struct ibv_mr *buffers;
    struct verbs_peer *peers; /* by qp_number */
    struct cfio_verbs_reader reader;
};

static struct verbs_peer *verbs_of(struct cfio_peer *peer)
{
    return CFIO_CONTAINER(peer, struct verbs_peer, source.peer);
}

static int post_receive(struct cfio_verbs_hub *verbs, size_t slot)
{
    struct ibv_sge span =
        cfio_verbs_span(verbs->buffers, slot * CFIO_VERBS_CHUNK_BYTES, CFIO_VERBS_CHUNK_BYTES);
    struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &span, .num_sge = 1}, *refused;

    return -ibv_post_srq_recv(verbs->srq, &request, &refused);
}

static struct verbs_peer *find_peer(struct cfio_verbs_hub *verbs, uint32_t qp_number)
{
    struct verbs_peer *peer;

    HASH_FIND(hh, verbs->peers, &qp_number, sizeof qp_number, peer);
    return peer;
}

/* After a failure only the ID, the status and the queue pair's number are valid. */
static void complete(struct cfio_verbs_hub *verbs, const struct ibv_wc *done)
{
    struct verbs_peer *peer = find_peer(verbs, done->qp_num);

    if (!peer)
        return;
    struct cfio_peer *base = &peer->source.peer;
    if (done->status != IBV_WC_SUCCESS) {
        cfio_peer_drop(base, CFIO_IBV(wc_status_str)(done->status));
        return;
    }
    if (done->wr_id >= SENT) {
        peer->sent_bytes += (uint32_t)done->wr_id;
        peer->sent_chunks++;
    } else {
        if (done->wc_flags & IBV_WC_WITH_IMM)
            peer->taken_chunks = ntohl(done->imm_data);
        cfio_peer_received(base,
                           (char *)verbs->buffers->addr + done->wr_id * CFIO_VERBS_CHUNK_BYTES,
                           done->byte_len);
    }
    cfio_peer_flush(base);
}

/* The buffers go back only at the end, so that busy senders cannot keep this going. */
static void drain(struct cfio_verbs_hub *verbs)
{
    uint16_t used[RECEIVES_MAX];
    size_t used_count = 0;
    struct ibv_wc done;
    int count;

    while ((count = ibv_poll_cq(verbs->completions.cq, 1, &done)) > 0) {
        complete(verbs, &done);
        if (done.wr_id < SENT)
            used[used_count++] = (uint16_t)done.wr_id;
    }
    while (used_count && !count)
        count = post_receive(verbs, used[--used_count]);
    if (count)
        verbs->hub->error = -EIO;
}

static void channel_ready(struct cfio_watch *watch, uint32_t events)
{
    struct cfio_verbs_hub *verbs = CFIO_CONTAINER(watch, struct cfio_verbs_hub, watch);

    (void)events;
    if (cfio_verbs_completions_rearm(&verbs->completions))
        verbs->hub->error = -EIO;
    drain(verbs);
}

static void lifeline_ready(struct cfio_watch *watch, uint32_t events)
{
    struct verbs_peer *peer = CFIO_CONTAINER(watch, struct verbs_peer, watch);
    int error = cfio_network_ending(peer->lifeline);

    (void)events;
    drain(peer->source.peer.hub->verbs);
    cfio_peer_drop(&peer->source.peer, error ? strerror(-error) : NULL);
}

static size_t push(struct cfio_peer *base, const void *data, size_t bytes)
{
    struct verbs_peer *peer = verbs_of(base);
    size_t taken = 0;

    while (peer->posted_chunks - peer->taken_chunks < CFIO_VERBS_WINDOW &&
           peer->posted_chunks - peer->sent_chunks < CFIO_VERBS_WINDOW) {
        size_t at = peer->posted_bytes % OUTBOX_BYTES, held = peer->posted_bytes - peer->sent_bytes;
        size_t part = MIN(bytes - taken, OUTBOX_BYTES - MAX(at, held));
        struct ibv_sge span = cfio_verbs_span(peer->outbox, at, part);
        struct ibv_send_wr *refused,
            request = {.wr_id = SENT + part, .sg_list = &span, .num_sge = 1, .opcode = IBV_WR_SEND};

        if (!part)
            break;
        memcpy((char *)peer->outbox->addr + at, (const char *)data + taken, part);
        if (ibv_post_send(peer->message_qp, &request, &refused)) {
            (void)shutdown(peer->lifeline, SHUT_RDWR); /* the hub's thread then drops the peer */
            break;
        }
        peer->posted_chunks++;
        peer->posted_bytes += (uint32_t)part;
        taken += part;
    }
    return taken;
}

static void free_peer(struct cfio_peer *base)
{
    struct verbs_peer *peer = verbs_of(base);

    cfio_verbs_qp_destroy(peer->source.qp);
    cfio_verbs_qp_destroy(peer->message_qp);
    cfio_verbs_buffer_destroy(peer->outbox);
    free(peer);
}

/* An overrun completion queue is lost, so it holds every request that can be under way. */
static int make_room_for_peer(struct cfio_verbs_hub *verbs)
{
    struct ibv_cq *cq = verbs->completions.cq;
    int needed = RECEIVES_MAX + CFIO_VERBS_WINDOW * (int)(HASH_COUNT(verbs->peers) + 1);

    if (needed <= cq->cqe)
        return 0;
    return -CFIO_IBV(resize_cq)(cq, MAX(needed, MIN(2 * cq->cqe, cfio_verbs.limits.max_cqe)));
}

static int create_queues(struct cfio_verbs_hub *verbs, struct verbs_peer *peer, bool staging)
{
    struct cfio_verbs_qp_shape shape = {verbs->completions.cq, verbs->srq, CFIO_VERBS_WINDOW, 0,
                                        false};
    int error = make_room_for_peer(verbs);

    if (!error && !(peer->outbox = cfio_verbs_buffer_create(OUTBOX_BYTES)))
        error = -ENOMEM;
    if (!error)
        error = cfio_verbs_qp_create(&peer->message_qp, shape);
    if (error || !staging)
        return error;
    shape =
        (struct cfio_verbs_qp_shape){.cq = verbs->reader.completions.cq, .sends = CFIO_VERBS_READS};
    return cfio_verbs_qp_create(&peer->source.qp, shape);
}

static int join_peer(struct cfio_verbs_hub *verbs, struct verbs_peer *peer,
                     struct cfio_visitor *visitor)
{
    const struct cfio_request *request = &visitor->request;
    struct cfio_verbs_end *ours = &visitor->welcome.verbs;
    int error = create_queues(verbs, peer, request->region_bytes > 0);

    if (error)
        return error;
    *ours = cfio_verbs_end_of(peer->message_qp, peer->source.qp);
    error = cfio_verbs_join(peer->message_qp, peer->source.qp, ours, &request->verbs);
    if (error)
        return error;
    peer->source.region_base = request->region_base;
    peer->source.read_max_bytes = MIN(ours->read_max_bytes, request->verbs.read_max_bytes);
    peer->qp_number = peer->message_qp->qp_num;
    HASH_ADD(hh, verbs->peers, qp_number, sizeof peer->qp_number, peer);
    return peer->hh.tbl ? 0 : -ENOMEM;
}

static int accept_peer(struct cfio_hub *hub, struct cfio_visitor *visitor,
                       struct cfio_peer **accepted)
{
    if (!hub->verbs)
        return -ENODEV;
    struct verbs_peer *peer = calloc(1, sizeof *peer);
    if (!peer)
        return -ENOMEM;
    int error = join_peer(hub->verbs, peer, visitor);
    if (error) {
        free_peer(&peer->source.peer);
        return error;
    }
    peer->lifeline = cfio_visitor_take(visitor);
    peer->watch.ready = lifeline_ready;
    *accepted = &peer->source.peer;
    return cfio_hub_watch(hub, peer->lifeline, EPOLLIN, &peer->watch);
}

static void hang_up(struct cfio_peer *base)
{
    struct verbs_peer *peer = verbs_of(base);

    HASH_DELETE(hh, base->hub->verbs->peers, peer);
    cfio_hub_unwatch(base->hub, peer->lifeline);
    cfio_fd_close(&peer->lifeline);
    /* Reads that are under way then fail at once, and not after their retries. */
    if (peer->source.qp)
        (void)CFIO_IBV(modify_qp)(peer->source.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR},
                                  IBV_QP_STATE);
}

static int fetch(struct cfio_hub *hub, struct cfio_fetch *fetches, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fetches[i].peer->backend == &cfio_verbs_backend)
            return cfio_verbs_reader_fetch(&hub->verbs->reader, fetches + i, count - i);
    return 0;
}

int cfio_verbs_hub_open(struct cfio_hub *hub)
{
    struct cfio_verbs_hub *verbs = hub->verbs = calloc(1, sizeof *verbs);
    uint32_t receives = (uint32_t)MIN(RECEIVES_MAX, cfio_verbs.limits.max_srq_wr);

    if (!verbs)
        return -ENOMEM;
    verbs->hub = hub;
    verbs->watch.ready = channel_ready;
    int error = cfio_verbs_reader_open(&verbs->reader);
    if (error || (error = cfio_verbs_completions_open(&verbs->completions, 2 * RECEIVES_MAX)))
        return error;
    verbs->buffers = cfio_verbs_buffer_create(receives * CFIO_VERBS_CHUNK_BYTES);
    verbs->srq = CFIO_IBV(create_srq)(
        cfio_verbs.pd, &(struct ibv_srq_init_attr){.attr = {.max_wr = receives, .max_sge = 1}});
    if (!verbs->buffers || !verbs->srq)
        return -ENOMEM;
    for (size_t slot = 0; slot < receives && !error; slot++)
        error = post_receive(verbs, slot);
    return error ? error
                 : cfio_hub_watch(hub, verbs->completions.channel->fd, EPOLLIN, &verbs->watch);
}

void cfio_verbs_hub_close(struct cfio_verbs_hub *verbs)
{
    if (!verbs)
        return;
    if (verbs->srq)
        (void)CFIO_IBV(destroy_srq)(verbs->srq);
    cfio_verbs_buffer_destroy(verbs->buffers);
    cfio_verbs_completions_close(&verbs->completions);
    cfio_verbs_reader_close(&verbs->reader);
    free(verbs);
}

const struct cfio_backend cfio_verbs_backend = {
    .name = "verbs",
    .counter = CFIO_COUNTER_LINKS_VERBS,
    .connect = cfio_verbs_connect,
    .send = cfio_verbs_send,
    .read = cfio_verbs_read,
    .close = cfio_verbs_close,
    .accept = accept_peer,
    .hang_up = hang_up,
    .push = push,
    .fetch = fetch,
    .free = free_peer,
};
