/* The staging region, as the back ends see it. */
#pragma once

#include "common/base.h"

struct cfio_region {
    int fd;
    unsigned char *base; /* null until it is created */
    size_t bytes;
    size_t block_bytes;
};

extern struct cfio_region cfio_region;
