/*
 * The link interface: shared memory, verbs and TCP behind one set of calls.
 *
 * A process connects a *link* to a server's *hub*, where it appears as a *peer* with its first
 * message. Short opaque messages travel both ways. Bulk data stays in the client's staging *region*
 * until the server fetches it. One process may hold several links to one hub, and a server also
 * holds links, to its own hub among others.
 *
 * Functions return zero or a negative errno value; -ECONNRESET means that the other end is gone,
 * which every back end notices within seconds. They retry on EINTR and never raise SIGPIPE.
 */
#pragma once

#include "common/base.h"
#include "common/settings.h"

#define CFIO_LINK_MESSAGE_MAX (8 * CFIO_KIB)
#define CFIO_LINK_BOARD_BYTES (64 * CFIO_KIB)

/* How to reach a hub. Only rdma/ looks inside. */
struct cfio_address {
    _Alignas(8) unsigned char bytes[256];
};

struct cfio_link_config {
    unsigned char secret[32]; /* the job's; a connection without it is dropped */
    enum cfio_transport transport;
    int host;               /* equal for exactly the ranks that can share memory */
    int hosts;              /* with 1, sockets bind to loopback */
    int rank;               /* in the whole launch, for messages */
    bool is_oversubscribed; /* the host has more ranks than processors, so nobody polls */
};

/* Called once, before anything else here. Prints the cause if the transport is unusable. */
int cfio_link_setup(const struct cfio_link_config *config);

/* Closes the descriptors that a forked child inherited, without a word to any peer. */
void cfio_link_forget(void);

/* ---- The staging region: one per client, made before its first link ---- */

/* Reserves addresses only. `block_bytes` is a power of two from 64 KiB to 1 MiB. */
int cfio_region_create(size_t block_bytes, size_t blocks, void **base);

/*
 * Gives a block its memory, mapped and, under verbs, registered; or fails with -ENOMEM.
 * Threads may call this and cfio_region_drop at once, for different blocks.
 */
int cfio_region_warm(size_t block);

/* Gives a block's memory back to the host. No server may still have a reference into it. */
void cfio_region_drop(size_t block);

/* Bytes within one warm block. It travels inside messages. */
struct cfio_ref {
    uint64_t offset; /* from the region's base; a sub-range is a valid reference too */
    uint32_t bytes;
    uint32_t key;
};

struct cfio_ref cfio_region_ref(size_t offset, size_t bytes);

/* ---- The connecting end. One thread at a time may use a link; only connect allocates. ---- */

struct cfio_link;

/* With `staging`, the server may fetch from this process's region. Prints the cause of failure. */
int cfio_link_connect(const struct cfio_address *address, bool staging, struct cfio_link **link);

void cfio_link_close(struct cfio_link *link);

/*
 * Sends a message, in order. Waits only while the link's queue is full. Over shared memory it
 * takes no system call and need not wake the server: the message still has its place in the order.
 */
int cfio_link_send(struct cfio_link *link, const void *message, size_t bytes);

/*
 * Returns once every message sent on this link has its place in the hub's order, ahead of any
 * that any link sends from then on, and will be delivered within milliseconds. By then, whatever
 * the server had sent to this link before this call began is ready for cfio_link_receive.
 */
int cfio_link_settle(struct cfio_link *link);

/*
 * Takes the server's next message into a buffer of CFIO_LINK_MESSAGE_MAX and returns its length,
 * or -EAGAIN after `timeout_ms` (negative: never). Messages sent before the server went are still
 * delivered. A call that is going to wait first has this link's messages delivered at once.
 * With a timeout of zero and nothing there, it takes no system call over shared memory.
 */
int cfio_link_receive(struct cfio_link *link, void *message, int timeout_ms);

/* Like cfio_link_receive without a timeout, but polls for a moment before it sleeps. */
int cfio_link_receive_reply(struct cfio_link *link, void *message);

/* Says that a request is coming, so that a hub on this host wakes meanwhile. For any thread. */
void cfio_link_herald(struct cfio_link *link);

/*
 * Like cfio_link_receive without a timeout, but returns -EINTR as soon as `wake_fd` is readable.
 * It sleeps in the kernel, and so suits a thread that watches for the server's death.
 */
int cfio_link_watch(struct cfio_link *link, void *message, int wake_fd);

/* The hub's board, if this link shares memory with it; else null. */
const void *cfio_link_board(const struct cfio_link *link);

/* ---- The serving end ---- */

struct cfio_hub;
struct cfio_peer;

int cfio_hub_open(struct cfio_hub **hub, struct cfio_address *address);

void cfio_hub_close(struct cfio_hub *hub);

/* CFIO_LINK_BOARD_BYTES of zeros, which the server writes and links on its host can read. */
void *cfio_hub_board(struct cfio_hub *hub);

struct cfio_hub_event {
    struct cfio_peer *peer;
    /* Aligned to 8, private and valid until the next call. Null: the peer's last event, it left. */
    const void *message;
    size_t bytes;
    /* Events come in rounds. Each has all that was sent before the last one ended. */
    bool begins_round;
};

/*
 * Takes the next event in the hub's order, or returns -EAGAIN after `timeout_ms` (negative:
 * never). One thread calls this, and so accepts connections and acknowledges messages. The order
 * never waits for a client, living or dead. An idle hub sleeps in the kernel; just after a
 * message it naps instead, so that a burst of sends costs the client one wake-up.
 */
int cfio_hub_next(struct cfio_hub *hub, struct cfio_hub_event *event, int timeout_ms);

/* A place for the server's own state, null at first. */
void **cfio_peer_context(struct cfio_peer *peer);

/* Sends from any thread, in order, and never waits: what does not fit is queued in the hub. */
int cfio_peer_send(struct cfio_peer *peer, const void *message, size_t bytes);

struct cfio_fetch {
    struct cfio_peer *peer;
    struct cfio_ref ref;
    void *spare;      /* room for ref.bytes, in any memory; untouched if the bytes are shared */
    const void *data; /* result: `spare`, or the client's own memory */
};

/*
 * Makes staged bytes readable, overlapping the transfers. Any threads may call it at once, and
 * cfio_hub_next goes on meanwhile. A reference outside the region gives -EFAULT. Shared memory
 * can still be fetched after its peer has left.
 */
int cfio_hub_fetch(struct cfio_hub *hub, struct cfio_fetch *fetches, size_t count);

/* Frees a peer after its last event, once no other thread uses it. Any thread may call it. */
void cfio_peer_free(struct cfio_peer *peer);
