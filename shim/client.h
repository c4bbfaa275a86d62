/* The life of a client: its start, its ends, and the bracket around each call that we handle. */
#pragma once

#include "common/stats.h"
#include "common/thread.h"
#include "rdma/wire.h"

#include <stdatomic.h>

enum cfio_client_state {
    CFIO_CLIENT_OFF, /* before MPI_Init, in a server, in a forked child, or with no servers */
    CFIO_CLIENT_ON,
    /* After MPI_Finalize: new files are direct; open streams still work, and commits wait. */
    CFIO_CLIENT_FINALIZED,
};

extern _Atomic enum cfio_client_state cfio_client_state;

static inline bool cfio_client_is_on(void)
{
    /* Pairs with the store in cfio_client_start. */
    return atomic_load_explicit(&cfio_client_state, memory_order_acquire) == CFIO_CLIENT_ON;
}

/* Needs cfio_settings, cfio_job and cfio_link_setup. Prints the cause of a failure. */
int cfio_client_start(void);

/* Makes the links that CFIO_PRECONNECT asks for, in an order that differs between clients. */
void cfio_client_preconnect(void);

/* Called by every client in MPI_Finalize, after a barrier. Lands everything. */
void cfio_client_finalize(void);

/*
 * Has every server land what all ranks have published. CFIO_ENDING_PROCESS also closes
 * this client's replayed files, and CFIO_ENDING_JOB all. Safe in a signal handler, in any thread,
 * at any moment and more than once; does nothing while the client is off.
 */
void cfio_client_land(enum cfio_ending ending);

/* Brackets an output call: turns the libc guard off for this thread, and times the call. */
static inline int64_t cfio_call_begin(void)
{
    return cfio_thread_inside++ ? 0 : cfio_now_ns();
}

/* Returns the time that the call took, or zero for one within another. */
static inline int64_t cfio_call_end(int64_t begin_ns, struct cfio_file_stats *file)
{
    return --cfio_thread_inside ? 0 : cfio_stats_span(file, CFIO_SPAN_CALL, begin_ns);
}
