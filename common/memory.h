/* How much memory this process's host, or its cgroup if that is less, has. */
#pragma once

#include <stdint.h>

/* By default a host's clients share an eighth of its memory. */
#define CFIO_MEMORY_POOL_SHARE 8

struct cfio_memory {
    uint64_t total_bytes;
    uint64_t available_bytes; /* free, or held by caches that the kernel can drop */
};

struct cfio_memory cfio_memory_read(void);

/* The same from the `proc` and `sys` trees under `root`. */
struct cfio_memory cfio_memory_read_at(const char *root);
