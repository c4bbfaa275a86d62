/*
 * Links over InfiniBand or RoCE. Each has a TCP socket, for the handshake and to tell of a death,
 * and up to two reliable connections:
 *
 * - one for the frames, cut into chunks. The hub takes them from one shared receive queue. It sends
 *   only as many as the link has buffers for: each chunk from the link carries, as immediate data,
 *   the count of chunks that the link has taken;
 * - with staging, one on which the server reads the region.
 */
#pragma once

#include "rdma/verbs_device.h"

#define CFIO_VERBS_CHUNK_BYTES (4 * CFIO_KIB)
#define CFIO_VERBS_WINDOW      16 /* a link's receive buffers */
#define CFIO_VERBS_READS       32 /* that a hub has under way */

/* verbs_link.c */
int cfio_verbs_connect(const struct cfio_hub_address *address, struct cfio_request *request,
                       struct cfio_link **link);
int cfio_verbs_send(struct cfio_link *link, struct cfio_frame frame, const void *message);
int cfio_verbs_read(struct cfio_link *link, int64_t deadline_ns, int wake_fd);
void cfio_verbs_close(struct cfio_link *link);

/* verbs_hub.c */
int cfio_verbs_hub_open(struct cfio_hub *hub);

/* Accepts null. */
void cfio_verbs_hub_close(struct cfio_verbs_hub *verbs);

/* verbs_reader.c. A hub's reads, which one thread at a time makes for all peers. */
struct cfio_verbs_reader {
    pthread_mutex_t lock;
    struct cfio_verbs_completions completions;
    struct ibv_mr *bounce; /* the callers' memory is not registered */
};

/* Where a peer's region is read from. */
struct cfio_verbs_source {
    struct cfio_peer peer;
    struct ibv_qp *qp;
    uint64_t region_base;
    uint32_t read_max_bytes;
};

int cfio_verbs_reader_open(struct cfio_verbs_reader *reader);
void cfio_verbs_reader_close(struct cfio_verbs_reader *reader);
int cfio_verbs_reader_fetch(struct cfio_verbs_reader *reader, struct cfio_fetch *fetches,
                            size_t count);
