/*
 * What the link layer itself puts on a connection, in the byte order that the job's hosts share.
 *
 * Every socket starts alike. The caller sends a knock, the hub answers with its proof, the caller
 * sends a request and the hub a welcome. Knock and proof come from the hub's address, which only
 * MPI has carried. So a stranger who calls a hub learns nothing, and one who listens at an address
 * that several hosts share never sees the job's secret.
 */
#pragma once

#include "rdma/link.h"

#include <netinet/in.h>

#define CFIO_PROTOCOL_MAGIC   UINT32_C(0x6f696663) /* "cfio" */
#define CFIO_PROTOCOL_VERSION 1

#define CFIO_TOKEN_BYTES  16
#define CFIO_HUB_IPS_MAX  12
#define CFIO_REASON_BYTES 96

/* The inside of a struct cfio_address. */
struct __attribute__((may_alias)) cfio_hub_address {
    unsigned char knock[CFIO_TOKEN_BYTES];
    unsigned char proof[CFIO_TOKEN_BYTES];
    uint64_t socket_name; /* of the abstract Unix socket */
    int32_t host;
    int32_t rank;
    uint16_t port; /* in network order */
    uint8_t has_verbs;
    uint8_t ip_count;
    struct in6_addr ips[CFIO_HUB_IPS_MAX]; /* best first; IPv4 is mapped */
};

struct cfio_knock {
    uint32_t magic;
    uint32_t version;
    unsigned char token[CFIO_TOKEN_BYTES];
};

enum cfio_purpose {
    CFIO_PURPOSE_SHM,
    CFIO_PURPOSE_VERBS,
    CFIO_PURPOSE_TCP,
    /* A TCP link's other sockets come first, and wait in the hub for the one above. */
    CFIO_PURPOSE_TCP_LIFELINE,
    CFIO_PURPOSE_TCP_DATA,
    CFIO_PURPOSES,
};

/* One end of a verbs link. */
struct cfio_verbs_end {
    unsigned char gid[16];
    uint32_t message_qp;
    uint32_t read_qp; /* with staging only */
    uint32_t first_psn;
    uint32_t read_max_bytes;
    uint16_t lid;
    uint8_t mtu;
    uint8_t read_depth;
    uint32_t is_roce;
};

struct cfio_request {
    unsigned char secret[32];
    uint32_t purpose;
    int32_t rank;
    uint64_t link_id;      /* equal on the sockets of one TCP link */
    uint64_t region_base;  /* for RDMA READ */
    uint64_t region_bytes; /* zero without staging */
    uint64_t block_bytes;
    struct cfio_verbs_end verbs;
    char obstacle[CFIO_REASON_BYTES]; /* why the caller cannot use verbs */
};

struct cfio_welcome {
    int32_t error; /* zero or a negative errno value */
    uint32_t unused;
    struct cfio_verbs_end verbs;
};

/* Over shared memory, the request and the welcome each bring descriptors. */
#define CFIO_PASSED_FDS 2

enum cfio_frame_kind {
    CFIO_FRAME_MESSAGE = 1,
    CFIO_FRAME_SETTLE, /* empty; the hub returns it */
};

/* After the welcome, each direction is a sequence of these, each followed by its bytes. */
struct cfio_frame {
    uint32_t kind;
    uint32_t bytes;
};

static inline bool cfio_frame_is_valid(struct cfio_frame frame)
{
    if (frame.kind == CFIO_FRAME_SETTLE)
        return frame.bytes == 0;
    return frame.kind == CFIO_FRAME_MESSAGE && frame.bytes <= CFIO_LINK_MESSAGE_MAX;
}

_Static_assert(sizeof(struct cfio_hub_address) <= sizeof(struct cfio_address), "address");
_Static_assert(sizeof(struct cfio_knock) == 24, "knock");
_Static_assert(sizeof(struct cfio_request) == 208, "request");
_Static_assert(sizeof(struct cfio_welcome) == 48, "welcome");
_Static_assert(sizeof(struct cfio_frame) == 8, "frame");
