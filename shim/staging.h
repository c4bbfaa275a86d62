/*
 * A client's staging buffer. It is made of blocks, filled front to back with pieces, and a block
 * is reused once the servers have released all of its pieces. One thread at a time reserves,
 * takes and releases; cfio_staging_tend may run beside it.
 */
#pragma once

#include "rdma/link.h"

int cfio_staging_open(void);

/* Gives all memory back. No piece may be in flight. */
void cfio_staging_close(void);

/* Stops drawing on the host's pool, which goes away with MPI. */
void cfio_staging_leave_pool(void);

/* Room for `min_bytes` to `*bytes`, whose size is stored there; null if the buffer is full. */
void *cfio_staging_reserve(size_t min_bytes, size_t *bytes);

/* Turns the start of the reserved room into a piece. */
struct cfio_ref cfio_staging_take(size_t bytes);

/* The reference that such a piece would have. The room lasts until the next reservation. */
struct cfio_ref cfio_staging_peek(size_t bytes);

/* False if no such piece is in flight. */
bool cfio_staging_release(uint64_t offset);

/* Whether reserving may have to find another block: the time to collect releases. */
bool cfio_staging_runs_low(size_t min_bytes);

size_t cfio_staging_used_bytes(void);

/* Hands the buffer's fill to the report. */
void cfio_staging_report(void);

/*
 * One step of background work: warms a block ahead of need, or gives one back to a host that is
 * short of memory. With nothing to do it sleeps, for a second at most, and returns false.
 */
bool cfio_staging_tend(void);

/* Ends that sleep. From now on it is short, and each block is given back once it is idle. */
void cfio_staging_wind_down(void);
