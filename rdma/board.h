/* What the ledger shows to the clients on its host, so that most calls need not ask it. */
#pragma once

#include "rdma/link.h"

#include <stdatomic.h>

/* Only the ledger writes. Every access is sequentially consistent. */
struct cfio_board {
    _Atomic uint64_t streams; /* open, or closed and still landing */
    _Atomic uint64_t retired; /* raised before a stream leaves the counts */
    _Atomic uint32_t by_inode[16369];
};

_Static_assert(sizeof(struct cfio_board) <= CFIO_LINK_BOARD_BYTES, "the hub's board holds it");

#define CFIO_BOARD_SLOT(board, inode) ((board)->by_inode[(inode) % CFIO_COUNT((board)->by_inode)])
