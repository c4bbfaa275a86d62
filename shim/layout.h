/* Chooses the owners of a shared file. Pure arithmetic. */
#pragma once

#include "rdma/plan.h"

/*
 * The servers among which shared files take turns, spread evenly over the job. They are few,
 * because a client keeps a link to every owner that it has written to.
 */
struct cfio_layout cfio_layout_pool(int servers);

struct cfio_layout_wish {
    int owners;            /* the program's hint, or zero */
    uint64_t stripe_bytes; /* the same */
    uint64_t disk_block_bytes;
    uint64_t turn; /* differs from one file to the next */
};

struct cfio_layout cfio_layout_shared(const struct cfio_layout_wish *wish, int servers);

struct cfio_layout cfio_layout_single(int server);
