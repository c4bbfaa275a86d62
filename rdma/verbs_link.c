/* The connecting end of a verbs link. */
#include "rdma/dial.h"
#include "rdma/network.h"
#include "rdma/region.h"
#include "rdma/verbs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SEND_SLOT CFIO_VERBS_WINDOW /* the buffer after those for receiving */
#define SPIN_NS   5000              /* a fabric's round trip; an interrupt takes longer */

struct verbs_link {
    struct cfio_link link;
    struct cfio_verbs_completions completions;
    struct ibv_qp *message_qp, *read_qp;
    struct ibv_mr *buffers;
    int lifeline;
    uint32_t taken, reported; /* chunks from the hub */
    bool sending;
    bool hub_is_gone;
    int error; /* of the connection */
};

static struct verbs_link *verbs_of(struct cfio_link *link)
{
    return CFIO_CONTAINER(link, struct verbs_link, link);
}

static unsigned char *slot_memory(const struct verbs_link *verbs, size_t slot)
{
    return (unsigned char *)verbs->buffers->addr + slot * CFIO_VERBS_CHUNK_BYTES;
}

static int post_receive(struct verbs_link *verbs, size_t slot)
{
    struct ibv_sge span =
        cfio_verbs_span(verbs->buffers, slot * CFIO_VERBS_CHUNK_BYTES, CFIO_VERBS_CHUNK_BYTES);
    struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &span, .num_sge = 1}, *refused;

    return -ibv_post_recv(verbs->message_qp, &request, &refused);
}

static int post_send(struct verbs_link *verbs, size_t bytes)
{
    struct ibv_sge span =
        cfio_verbs_span(verbs->buffers, SEND_SLOT * CFIO_VERBS_CHUNK_BYTES, bytes);
    struct ibv_send_wr *refused;
    struct ibv_send_wr request = {
        .wr_id = SEND_SLOT,
        .sg_list = &span,
        .num_sge = bytes > 0, /* some devices take a length of zero as 2 GiB */
        .opcode = IBV_WR_SEND_WITH_IMM,
        .imm_data = htonl(verbs->taken),
    };

    verbs->reported = verbs->taken;
    verbs->sending = true;
    return ibv_post_send(verbs->message_qp, &request, &refused) ? -ECONNRESET : 0;
}

static int complete(struct verbs_link *verbs, const struct ibv_wc *done)
{
    if (done->status != IBV_WC_SUCCESS)
        return cfio_link_lost(&verbs->link, CFIO_IBV(wc_status_str)(done->status));
    if (done->wr_id == SEND_SLOT) {
        verbs->sending = false;
        return 0;
    }
    verbs->taken++;
    int error =
        cfio_fifo_append(&verbs->link.inbox, slot_memory(verbs, done->wr_id), done->byte_len);
    /* A queue pair that refuses has failed, which a later completion reports. */
    (void)post_receive(verbs, done->wr_id);
    return error;
}

/* Handles all completions, and returns the error of the connection. */
static int progress(struct verbs_link *verbs)
{
    struct ibv_wc done;
    int count;

    while (!verbs->error && (count = ibv_poll_cq(verbs->completions.cq, 1, &done)))
        verbs->error = count < 0 ? -EIO : complete(verbs, &done);
    if (!verbs->error && verbs->hub_is_gone)
        verbs->error = -ECONNRESET;
    if (!verbs->error && !verbs->sending && verbs->taken - verbs->reported >= CFIO_VERBS_WINDOW / 2)
        verbs->error = post_send(verbs, 0);
    return verbs->error;
}

static int await_event(struct verbs_link *verbs, int64_t deadline_ns, int wake_fd)
{
    struct pollfd fds[] = {{verbs->completions.channel->fd, POLLIN, 0},
                           {verbs->lifeline, POLLIN, 0},
                           {wake_fd, POLLIN, 0}};
    int error = cfio_fd_poll(fds, CFIO_COUNT(fds), deadline_ns);

    if (error)
        return error;
    if (fds[2].revents)
        return -EINTR;
    if (fds[1].revents) {
        verbs->hub_is_gone = true;
        if ((error = cfio_network_ending(verbs->lifeline)))
            (void)cfio_link_lost(&verbs->link, strerror(-error));
    }
    return fds[0].revents ? cfio_verbs_completions_rearm(&verbs->completions) : 0;
}

static int await_sent(struct verbs_link *verbs, int64_t deadline_ns)
{
    int64_t spin_until_ns = cfio_now_ns() + SPIN_NS;
    int error = verbs->error;

    while (!error && verbs->sending && !(error = progress(verbs)))
        if (verbs->sending && cfio_now_ns() > spin_until_ns)
            error = await_event(verbs, deadline_ns, -1);
    return error;
}

/* Waits for the hub's device to acknowledge, so that the message outlives this process. */
int cfio_verbs_send(struct cfio_link *link, struct cfio_frame frame, const void *message)
{
    struct verbs_link *verbs = verbs_of(link);
    unsigned char *chunk = slot_memory(verbs, SEND_SLOT);
    size_t head = sizeof frame, done = 0;
    int error = await_sent(verbs, CFIO_DEADLINE_NEVER);

    for (; !error && (head || done < frame.bytes); head = 0) {
        size_t body = MIN(frame.bytes - done, CFIO_VERBS_CHUNK_BYTES - head);

        memcpy(chunk, &frame, head);
        memcpy(chunk + head, (const char *)message + done, body);
        done += body;
        error = post_send(verbs, head + body);
        if (!error)
            error = await_sent(verbs, CFIO_DEADLINE_NEVER);
    }
    return error;
}

int cfio_verbs_read(struct cfio_link *link, int64_t deadline_ns, int wake_fd)
{
    struct verbs_link *verbs = verbs_of(link);
    uint32_t taken = verbs->taken;
    int error;

    while (!(error = progress(verbs)) && verbs->taken == taken &&
           !(error = await_event(verbs, deadline_ns, wake_fd)))
        continue;
    return verbs->taken == taken ? error : 0;
}

static int create_queues(struct verbs_link *verbs, bool staging)
{
    int error = cfio_verbs_completions_open(&verbs->completions, CFIO_VERBS_WINDOW + 1);
    struct ibv_cq *cq = verbs->completions.cq;

    if (error)
        return error;
    verbs->buffers = cfio_verbs_buffer_create((CFIO_VERBS_WINDOW + 1) * CFIO_VERBS_CHUNK_BYTES);
    if (!verbs->buffers)
        return -ENOMEM;
    error = cfio_verbs_qp_create(
        &verbs->message_qp,
        (struct cfio_verbs_qp_shape){.cq = cq, .sends = 1, .receives = CFIO_VERBS_WINDOW});
    for (size_t slot = 0; slot < CFIO_VERBS_WINDOW && !error; slot++)
        error = post_receive(verbs, slot);
    if (!error && staging)
        error = cfio_verbs_qp_create(&verbs->read_qp,
                                     (struct cfio_verbs_qp_shape){.cq = cq, .is_read_from = true});
    return error;
}

static int shake_hands(struct verbs_link *verbs, struct cfio_hub_address route,
                       struct cfio_request request)
{
    struct cfio_welcome welcome;

    verbs->lifeline = cfio_dial_network(&route);
    if (verbs->lifeline < 0)
        return verbs->lifeline;
    request.purpose = CFIO_PURPOSE_VERBS;
    request.region_base = (uintptr_t)cfio_region.base;
    request.verbs = cfio_verbs_end_of(verbs->message_qp, verbs->read_qp);
    int error = cfio_dial_request(verbs->lifeline, &request, NULL, &welcome, NULL);
    if (!error)
        error = cfio_verbs_join(verbs->message_qp, verbs->read_qp, &request.verbs, &welcome.verbs);
    /* Two active ports may still be on different fabrics. An empty chunk finds out. */
    if (!error &&
        (post_send(verbs, 0) || await_sent(verbs, cfio_deadline_after(CFIO_NETWORK_SILENCE_MS))))
        error = -ENETUNREACH;
    return error;
}

int cfio_verbs_connect(const struct cfio_hub_address *address, struct cfio_request *request,
                       struct cfio_link **link)
{
    struct verbs_link *verbs = malloc(sizeof *verbs);

    if (!verbs)
        return -ENOMEM;
    *verbs = (struct verbs_link){.lifeline = -1};
    int error = create_queues(verbs, request->region_bytes > 0);
    if (!error)
        error = shake_hands(verbs, *address, *request);
    if (error)
        cfio_verbs_close(&verbs->link);
    else
        *link = &verbs->link;
    return error;
}

void cfio_verbs_close(struct cfio_link *link)
{
    struct verbs_link *verbs = verbs_of(link);

    cfio_fd_close(&verbs->lifeline);
    cfio_verbs_qp_destroy(verbs->read_qp);
    cfio_verbs_qp_destroy(verbs->message_qp);
    cfio_verbs_buffer_destroy(verbs->buffers);
    cfio_verbs_completions_close(&verbs->completions);
    free(verbs);
}
