/* Buffers, completion queues and queue pairs, for both ends of a verbs link. */
#include "rdma/verbs_device.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

/*
 * 4.096 us * 2^18 is about a second. Soft-RoCE takes 7 retries as endless. Messages need that,
 * because it also counts the time that a slow hub is not ready; the socket tells of a dead one.
 */
#define ACK_TIMEOUT     18
#define MESSAGE_RETRIES 7
#define READ_RETRIES    6
/* A hub without a free buffer is only slow: try again for ever, every 1.28 ms. */
#define NOT_READY_RETRIES 7
#define NOT_READY_TIMER   14

#define READ_DEPTH_MAX 16
#define HOP_LIMIT      64
#define PSN_MASK       0xffffff

/* Not every provider sets errno. */
static int last_error(void)
{
    return errno ? -errno : -ENOMEM;
}

struct ibv_mr *cfio_verbs_buffer_create(size_t bytes)
{
    void *memory = cfio_memory_map(-1, 0, bytes, PROT_READ | PROT_WRITE);
    struct ibv_mr *buffer =
        memory ? CFIO_IBV(reg_mr)(cfio_verbs.pd, memory, bytes, IBV_ACCESS_LOCAL_WRITE) : NULL;

    if (!buffer)
        cfio_memory_unmap(memory, bytes);
    return buffer;
}

void cfio_verbs_buffer_destroy(struct ibv_mr *buffer)
{
    if (!buffer)
        return;
    void *memory = buffer->addr;
    size_t bytes = buffer->length;
    if (CFIO_IBV(dereg_mr)(buffer) == 0)
        cfio_memory_unmap(memory, bytes);
}

int cfio_verbs_completions_open(struct cfio_verbs_completions *completions, int entries)
{
    completions->channel = CFIO_IBV(create_comp_channel)(cfio_verbs.context);
    if (!completions->channel || fcntl(cfio_fd_keep(completions->channel->fd), F_SETFL, O_NONBLOCK))
        return last_error();
    completions->cq =
        CFIO_IBV(create_cq)(cfio_verbs.context, entries, NULL, completions->channel, 0);
    return completions->cq ? -ibv_req_notify_cq(completions->cq, 0) : last_error();
}

int cfio_verbs_completions_rearm(struct cfio_verbs_completions *completions)
{
    struct ibv_cq *cq;
    void *context;

    if (CFIO_IBV(get_cq_event)(completions->channel, &cq, &context))
        return errno == EAGAIN || errno == EINTR ? 0 : last_error();
    CFIO_IBV(ack_cq_events)(cq, 1);
    return -ibv_req_notify_cq(cq, 0);
}

void cfio_verbs_completions_close(struct cfio_verbs_completions *completions)
{
    if (completions->cq)
        (void)CFIO_IBV(destroy_cq)(completions->cq);
    if (completions->channel) {
        cfio_fd_disown(completions->channel->fd);
        (void)CFIO_IBV(destroy_comp_channel)(completions->channel);
    }
    *completions = (struct cfio_verbs_completions){0};
}

int cfio_verbs_qp_create(struct ibv_qp **qp, struct cfio_verbs_qp_shape shape)
{
    struct ibv_qp_init_attr wanted = {
        .send_cq = shape.cq,
        .recv_cq = shape.cq,
        .srq = shape.srq,
        .cap = {MAX(shape.sends, 1), MAX(shape.receives, 1), 1, 1, 0},
        .qp_type = IBV_QPT_RC,
        .sq_sig_all = 1,
    };
    struct ibv_qp_attr initial = {
        .qp_state = IBV_QPS_INIT,
        .port_num = (uint8_t)cfio_verbs.gid.port_num,
        .qp_access_flags = shape.is_read_from ? IBV_ACCESS_REMOTE_READ : 0,
    };

    *qp = CFIO_IBV(create_qp)(cfio_verbs.pd, &wanted);
    if (!*qp)
        return last_error();
    return -CFIO_IBV(modify_qp)(
        *qp, &initial, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
}

void cfio_verbs_qp_destroy(struct ibv_qp *qp)
{
    if (qp)
        (void)CFIO_IBV(destroy_qp)(qp);
}

struct cfio_verbs_end cfio_verbs_end_of(const struct ibv_qp *message_qp,
                                        const struct ibv_qp *read_qp)
{
    int depth = MIN(cfio_verbs.limits.max_qp_rd_atom, cfio_verbs.limits.max_qp_init_rd_atom);
    struct cfio_verbs_end end = {
        .message_qp = message_qp->qp_num,
        .read_qp = read_qp ? read_qp->qp_num : 0,
        /* So that stray packets for an earlier holder of these numbers do not fit. */
        .first_psn = (uint32_t)cfio_now_ns() & PSN_MASK,
        .read_max_bytes = cfio_verbs.port.max_msg_sz,
        .lid = cfio_verbs.port.lid,
        .mtu = (uint8_t)cfio_verbs.port.active_mtu,
        .read_depth = (uint8_t)MIN(depth, READ_DEPTH_MAX),
        .is_roce = cfio_verbs.port.link_layer == IBV_LINK_LAYER_ETHERNET,
    };

    memcpy(end.gid, &cfio_verbs.gid.gid, sizeof end.gid);
    return end;
}

static struct ibv_ah_attr path_to(const struct cfio_verbs_end *theirs)
{
    struct ibv_ah_attr path = {
        .grh = {.sgid_index = (uint8_t)cfio_verbs.gid.gid_index, .hop_limit = HOP_LIMIT},
        .dlid = theirs->lid,
        .is_global = theirs->is_roce || (cfio_verbs.port.flags & IBV_QPF_GRH_REQUIRED),
        .port_num = (uint8_t)cfio_verbs.gid.port_num,
    };

    memcpy(&path.grh.dgid, theirs->gid, sizeof theirs->gid);
    return path;
}

static int join_qp(struct ibv_qp *qp, uint32_t their_qp, uint8_t retries,
                   const struct cfio_verbs_end *ours, const struct cfio_verbs_end *theirs)
{
    uint8_t read_depth = MIN(ours->read_depth, theirs->read_depth);
    struct ibv_qp_attr receiving = {
        .qp_state = IBV_QPS_RTR,
        .ah_attr = path_to(theirs),
        .path_mtu = MIN(ours->mtu, theirs->mtu),
        .dest_qp_num = their_qp,
        .rq_psn = theirs->first_psn,
        .max_dest_rd_atomic = read_depth,
        .min_rnr_timer = NOT_READY_TIMER,
    };
    struct ibv_qp_attr sending = {
        .qp_state = IBV_QPS_RTS,
        .sq_psn = ours->first_psn,
        .max_rd_atomic = read_depth,
        .retry_cnt = retries,
        .rnr_retry = NOT_READY_RETRIES,
        .timeout = ACK_TIMEOUT,
    };
    int error =
        CFIO_IBV(modify_qp)(qp, &receiving,
                            IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                                IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);

    if (error)
        return -error;
    return -CFIO_IBV(modify_qp)(qp, &sending,
                                IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC |
                                    IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT);
}

int cfio_verbs_join(struct ibv_qp *message_qp, struct ibv_qp *read_qp,
                    const struct cfio_verbs_end *ours, const struct cfio_verbs_end *theirs)
{
    if (ours->is_roce != theirs->is_roce)
        return -ENETUNREACH;
    if (!theirs->read_max_bytes)
        return -EPROTO;
    int error = join_qp(message_qp, theirs->message_qp, MESSAGE_RETRIES, ours, theirs);
    return error || !read_qp ? error
                             : join_qp(read_qp, theirs->read_qp, READ_RETRIES, ours, theirs);
}
