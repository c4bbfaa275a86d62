/* libibverbs, found at run time, and the one port that this process uses. */
#pragma once

#include "rdma/backend.h"

#include <infiniband/verbs.h>

/* The library's real functions. The header's other calls are inline and go through the device. */
#define CFIO_VERBS_FUNCTIONS(X)                                                                    \
    X(ibv_fork_init)                                                                               \
    X(ibv_get_device_list)                                                                         \
    X(ibv_free_device_list)                                                                        \
    X(ibv_open_device)                                                                             \
    X(ibv_close_device)                                                                            \
    X(ibv_query_device)                                                                            \
    X(ibv_query_port)                                                                              \
    X(_ibv_query_gid_ex)                                                                           \
    X(ibv_alloc_pd)                                                                                \
    X(ibv_reg_mr)                                                                                  \
    X(ibv_dereg_mr)                                                                                \
    X(ibv_create_comp_channel)                                                                     \
    X(ibv_destroy_comp_channel)                                                                    \
    X(ibv_create_cq)                                                                               \
    X(ibv_resize_cq)                                                                               \
    X(ibv_destroy_cq)                                                                              \
    X(ibv_get_cq_event)                                                                            \
    X(ibv_ack_cq_events)                                                                           \
    X(ibv_create_srq)                                                                              \
    X(ibv_destroy_srq)                                                                             \
    X(ibv_create_qp)                                                                               \
    X(ibv_modify_qp)                                                                               \
    X(ibv_destroy_qp)                                                                              \
    X(ibv_wc_status_str)

#define CFIO_VERBS_POINTER(name) __typeof__(&(name)) name##_;

struct cfio_verbs_device {
    CFIO_VERBS_FUNCTIONS(CFIO_VERBS_POINTER)
    struct ibv_context *context;
    struct ibv_pd *pd; /* null unless the device is usable */
    struct ibv_device_attr limits;
    struct ibv_port_attr port;
    struct ibv_gid_entry gid; /* with its index and the port's number */
    size_t lockable_bytes;
};

extern struct cfio_verbs_device cfio_verbs;

#define CFIO_IBV(name) cfio_verbs.ibv_##name##_

/* verbs_device.c. Opens the best active port, or returns why it cannot, with the remedy. */
const char *cfio_verbs_open(size_t least_lockable_bytes);

/* Lets the servers read a block of staging, or returns null. */
struct ibv_mr *cfio_verbs_expose(void *block, size_t bytes);

void cfio_verbs_withdraw(struct ibv_mr *block);

/* verbs_queue.c. Registered memory that only this process's own requests can reach, or null. */
struct ibv_mr *cfio_verbs_buffer_create(size_t bytes);

/* Accepts null, as do the others that destroy or close. */
void cfio_verbs_buffer_destroy(struct ibv_mr *buffer);

static inline struct ibv_sge cfio_verbs_span(const struct ibv_mr *buffer, size_t at, size_t bytes)
{
    return (struct ibv_sge){(uintptr_t)buffer->addr + at, (uint32_t)bytes, buffer->lkey};
}

/* A completion queue with a channel of its own. */
struct cfio_verbs_completions {
    struct ibv_comp_channel *channel;
    struct ibv_cq *cq;
};

/* From then on the channel's descriptor becomes readable at the next completion. */
int cfio_verbs_completions_open(struct cfio_verbs_completions *completions, int entries);

/* For a channel that was readable: the same again. The caller then polls the queue dry. */
int cfio_verbs_completions_rearm(struct cfio_verbs_completions *completions);

void cfio_verbs_completions_close(struct cfio_verbs_completions *completions);

struct cfio_verbs_qp_shape {
    struct ibv_cq *cq;
    struct ibv_srq *srq;
    uint32_t sends;
    uint32_t receives;
    bool is_read_from;
};

/* Makes a queue pair that can take receive requests. */
int cfio_verbs_qp_create(struct ibv_qp **qp, struct cfio_verbs_qp_shape shape);

/* Describes this end; `read_qp` may be null. */
struct cfio_verbs_end cfio_verbs_end_of(const struct ibv_qp *message_qp,
                                        const struct ibv_qp *read_qp);

/* Joins this end's queue pairs to the other end's. */
int cfio_verbs_join(struct ibv_qp *message_qp, struct ibv_qp *read_qp,
                    const struct cfio_verbs_end *ours, const struct cfio_verbs_end *theirs);

void cfio_verbs_qp_destroy(struct ibv_qp *qp);
