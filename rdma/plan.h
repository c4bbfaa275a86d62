/* Which servers own a forwarded file. Part of the wire format. */
#pragma once

#include "common/identity.h"

enum cfio_stream_kind {
    CFIO_STREAM_EXTENTS, /* bytes at file offsets, from any ranks */
    CFIO_STREAM_REPLAY,  /* NetCDF calls, from one rank */
};

#define CFIO_OWNERS_MAX 64

/* Block b of the file belongs to server (first + b % owners * step) % servers. */
struct cfio_layout {
    uint64_t block_bytes;
    uint32_t first; /* the lead owner, which keeps the marker and the counters */
    uint32_t step;
    uint32_t owners;
    uint32_t unused;
};

/* What the ranks that share a stream know of it. */
struct cfio_plan {
    uint64_t stream;   /* unique in the job */
    uint64_t previous; /* the file's last stream, if it is closed but has not landed; else zero */
    struct cfio_identity identity;
    struct cfio_layout layout;
    uint32_t kind;
    uint16_t is_shared;    /* by several ranks */
    uint16_t had_contents; /* the file was not empty when opened, or had writes on their way */
};

static inline int cfio_layout_server(const struct cfio_layout *layout, uint64_t block, int servers)
{
    return (int)((layout->first + block % layout->owners * layout->step) % (uint64_t)servers);
}
