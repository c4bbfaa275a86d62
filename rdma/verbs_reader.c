/* RDMA READ from the clients' regions. Each piece is copied out while the next ones arrive. */
#include "common/log.h"
#include "rdma/verbs.h"

#include <errno.h>
#include <string.h>

#define SLOT_BYTES (64 * CFIO_KIB)

/* The state of one call. A read's ID is its slot in the bounce buffer. */
struct reads {
    struct cfio_verbs_reader *reader;
    struct {
        const struct cfio_peer *peer;
        void *to;
        size_t bytes;
    } slots[CFIO_VERBS_READS];
    uint8_t idle[CFIO_VERBS_READS];
    size_t idle_count;
    int error; /* the first */
};

int cfio_verbs_reader_open(struct cfio_verbs_reader *reader)
{
    pthread_mutex_init(&reader->lock, NULL);
    reader->bounce = cfio_verbs_buffer_create(CFIO_VERBS_READS * SLOT_BYTES);
    if (!reader->bounce)
        return -ENOMEM;
    return cfio_verbs_completions_open(&reader->completions, CFIO_VERBS_READS);
}

void cfio_verbs_reader_close(struct cfio_verbs_reader *reader)
{
    cfio_verbs_completions_close(&reader->completions);
    cfio_verbs_buffer_destroy(reader->bounce);
    pthread_mutex_destroy(&reader->lock);
}

/* Every read completes: the device gives up on a silent peer within seconds. */
static void finish_one(struct reads *reads)
{
    struct cfio_verbs_completions *completions = &reads->reader->completions;
    struct pollfd channel = {completions->channel->fd, POLLIN, 0};
    struct ibv_wc done;
    int count;

    while (!(count = ibv_poll_cq(completions->cq, 1, &done)) &&
           !cfio_fd_poll(&channel, 1, CFIO_DEADLINE_NEVER) &&
           !cfio_verbs_completions_rearm(completions))
        continue;
    /* Reads that cannot be accounted for could later overwrite those of another call. */
    if (count <= 0)
        cfio_fatal("the RDMA device has failed; set CFIO_TRANSPORT=tcp to do without it");
    size_t slot = done.wr_id;
    if (done.status == IBV_WC_SUCCESS) {
        memcpy(reads->slots[slot].to, (char *)reads->reader->bounce->addr + slot * SLOT_BYTES,
               reads->slots[slot].bytes);
    } else if (!reads->error) {
        if (done.status != IBV_WC_WR_FLUSH_ERR)
            cfio_peer_lost(reads->slots[slot].peer, CFIO_IBV(wc_status_str)(done.status));
        reads->error = done.status == IBV_WC_REM_ACCESS_ERR ? -EFAULT : -ECONNRESET;
    }
    reads->idle[reads->idle_count++] = (uint8_t)slot;
}

/* Starts to read from `done` on, and returns how much that covers. A slot is idle. */
static size_t start_one(struct reads *reads, const struct cfio_fetch *fetch, size_t done)
{
    const struct cfio_verbs_source *source =
        CFIO_CONTAINER(fetch->peer, struct cfio_verbs_source, peer);
    size_t bytes = MIN(fetch->ref.bytes - done, MIN(SLOT_BYTES, source->read_max_bytes));
    size_t slot = reads->idle[reads->idle_count - 1];
    struct ibv_sge span = cfio_verbs_span(reads->reader->bounce, slot * SLOT_BYTES, bytes);
    struct ibv_send_wr *refused;
    struct ibv_send_wr request = {
        .wr_id = slot,
        .sg_list = &span,
        .num_sge = 1,
        .opcode = IBV_WR_RDMA_READ,
        .wr.rdma = {source->region_base + fetch->ref.offset + done, fetch->ref.key},
    };

    reads->slots[slot].peer = fetch->peer;
    reads->slots[slot].to = (char *)fetch->spare + done;
    reads->slots[slot].bytes = bytes;
    if (ibv_post_send(source->qp, &request, &refused))
        reads->error = -ECONNRESET;
    else
        reads->idle_count--;
    return bytes;
}

int cfio_verbs_reader_fetch(struct cfio_verbs_reader *reader, struct cfio_fetch *fetches,
                            size_t count)
{
    struct reads reads = {.reader = reader};

    for (; reads.idle_count < CFIO_VERBS_READS; reads.idle_count++)
        reads.idle[reads.idle_count] = (uint8_t)reads.idle_count;
    pthread_mutex_lock(&reader->lock);
    for (const struct cfio_fetch *fetch = fetches; fetch < fetches + count; fetch++) {
        if (fetch->peer->backend != &cfio_verbs_backend)
            continue;
        for (size_t done = 0; done < fetch->ref.bytes && !reads.error;) {
            if (reads.idle_count)
                done += start_one(&reads, fetch, done);
            else
                finish_one(&reads);
        }
    }
    while (reads.idle_count < CFIO_VERBS_READS)
        finish_one(&reads);
    pthread_mutex_unlock(&reader->lock);
    return reads.error;
}
