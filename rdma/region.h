/* The staging region, as the back ends see it. */
#pragma once

#include "rdma/link.h"

struct cfio_region {
    int fd;
    unsigned char *base; /* null until it is created */
    size_t bytes;
    size_t block_bytes;
};

extern struct cfio_region cfio_region;

/* Whether a reference lies within one block of a region of that shape, which may be empty. */
static inline bool cfio_ref_is_inside(struct cfio_ref ref, size_t region_bytes, size_t block_bytes)
{
    return ref.offset < region_bytes && ref.bytes <= block_bytes - ref.offset % block_bytes;
}
