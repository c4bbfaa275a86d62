#include "shim/layout.h"

#include "common/base.h"

enum {
    POOL_SERVERS = 16,
    DEFAULT_OWNERS = 4,
};

#define DEFAULT_BLOCK_BYTES (4 * CFIO_MIB)
#define MAX_BLOCK_BYTES     (4 * CFIO_GIB)

static struct cfio_layout spread(int owners, int servers)
{
    return (struct cfio_layout){.block_bytes = DEFAULT_BLOCK_BYTES,
                                .step = (uint32_t)(servers / owners),
                                .owners = (uint32_t)owners};
}

struct cfio_layout cfio_layout_pool(int servers)
{
    return spread(MIN(servers, POOL_SERVERS), servers);
}

struct cfio_layout cfio_layout_single(int server)
{
    return (struct cfio_layout){
        .block_bytes = DEFAULT_BLOCK_BYTES, .first = (uint32_t)server, .step = 1, .owners = 1};
}

struct cfio_layout cfio_layout_shared(const struct cfio_layout_wish *wish, int servers)
{
    int wanted = wish->owners > 0 ? MIN(wish->owners, CFIO_OWNERS_MAX) : DEFAULT_OWNERS;
    uint32_t owners = (uint32_t)MIN(wanted, servers);
    struct cfio_layout layout = cfio_layout_pool(servers);
    /* No two owners may share a block of the file system, or they would fight over its lock. */
    uint64_t disk_block = MIN(MAX(wish->disk_block_bytes, 1), MAX_BLOCK_BYTES);
    uint64_t block = MIN(wish->stripe_bytes, MAX_BLOCK_BYTES);

    if (owners > layout.owners)
        layout = spread((int)owners, servers);
    layout.first = (uint32_t)(wish->turn % (layout.owners - owners + 1)) * layout.step;
    layout.owners = owners;
    layout.block_bytes = roundup(block ? block : DEFAULT_BLOCK_BYTES, disk_block);
    return layout;
}
