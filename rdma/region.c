#include "rdma/region.h"

#include "rdma/descriptor.h"
#include "rdma/verbs_device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define SMALLEST_PAGE_BYTES (4 * CFIO_KIB)

struct cfio_region cfio_region = {.fd = -1};

/* Under verbs, each warm block's registration. */
static struct ibv_mr **exposed;

int cfio_region_create(size_t block_bytes, size_t blocks, void **base)
{
    if (cfio_region.base || !powerof2(block_bytes) || block_bytes < 64 * CFIO_KIB ||
        block_bytes > CFIO_MIB || !blocks || blocks > PTRDIFF_MAX / block_bytes)
        return -EINVAL;
    size_t bytes = block_bytes * blocks;
    int fd = cfio_memory_create("cfioshim-staging", bytes);
    if (fd < 0)
        return fd;
    *base = cfio_memory_map(fd, 0, bytes, PROT_READ | PROT_WRITE);
    if (!*base || (cfio_verbs.pd && !(exposed = calloc(blocks, sizeof(struct ibv_mr *))))) {
        cfio_memory_unmap(*base, bytes);
        return cfio_fd_fail(fd, -ENOMEM);
    }
    cfio_region = (struct cfio_region){fd, *base, bytes, block_bytes};
    return 0;
}

static int allocate(size_t block, int mode)
{
    off_t bytes = (off_t)cfio_region.block_bytes;

    while (fallocate(cfio_region.fd, mode, (off_t)block * bytes, bytes))
        if (errno != EINTR)
            return -ENOMEM;
    return 0;
}

static int populate(size_t block)
{
    unsigned char *start = cfio_region.base + block * cfio_region.block_bytes;

    if (madvise(start, cfio_region.block_bytes, MADV_POPULATE_WRITE) == 0)
        return 0;
    /* Before Linux 5.14. A bare touch would meet a shortage of memory as SIGBUS. */
    if (errno != EINVAL || allocate(block, 0))
        return -ENOMEM;
    for (size_t at = 0; at < cfio_region.block_bytes; at += SMALLEST_PAGE_BYTES)
        ((volatile unsigned char *)start)[at] = 0;
    return 0;
}

int cfio_region_warm(size_t block)
{
    size_t bytes = cfio_region.block_bytes;
    int error = populate(block);

    if (!error && exposed && !exposed[block] &&
        !(exposed[block] = cfio_verbs_expose(cfio_region.base + block * bytes, bytes)))
        error = -ENOMEM;
    if (error)
        cfio_region_drop(block);
    return error;
}

void cfio_region_drop(size_t block)
{
    if (exposed && exposed[block]) {
        cfio_verbs_withdraw(exposed[block]);
        exposed[block] = NULL;
    }
    /* A failure only leaves the memory with us. */
    (void)allocate(block, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE);
}

struct cfio_ref cfio_region_ref(size_t offset, size_t bytes)
{
    const struct ibv_mr *block = exposed ? exposed[offset / cfio_region.block_bytes] : NULL;

    return (struct cfio_ref){offset, (uint32_t)bytes, block ? block->rkey : 0};
}
