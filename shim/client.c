#include "shim/client.h"

#include "common/job.h"
#include "common/log.h"
#include "shim/layout.h"
#include "shim/ledger.h"
#include "shim/lifeline.h"
#include "shim/outbox.h"
#include "shim/staging.h"
#include "shim/stream.h"

#include <errno.h>
#include <unistd.h>

_Atomic enum cfio_client_state cfio_client_state;

static pid_t client_pid; /* A child of vfork shares our memory, and runs no fork handler. */

static void turn_off_in_child(void)
{
    cfio_client_state = CFIO_CLIENT_OFF;
    cfio_link_forget();
}

static int report(int error, const char *what)
{
    errno = -error;
    if (error)
        cfio_log(CFIO_LOG_ERROR, "cannot %s: %m", what);
    return error;
}

int cfio_client_start(void)
{
    int error = report(cfio_outbox_open(), "make the staging buffer; lower CFIO_BUFFER_SIZE");

    if (!error)
        error = report(cfio_ledger_connect(), "reach the first I/O server");
    if (!error)
        error = report(cfio_lifeline_start(), "watch the first I/O server");
    if (!error)
        error = report(-pthread_atfork(NULL, NULL, turn_off_in_child), "prepare for fork");
    if (error)
        return error;
    client_pid = getpid();
    /* Pairs with the load in cfio_client_is_on. */
    atomic_store_explicit(&cfio_client_state, CFIO_CLIENT_ON, memory_order_release);
    return 0;
}

void cfio_client_preconnect(void)
{
    struct cfio_layout pool = cfio_layout_pool(cfio_job.servers);

    cfio_outbox_lock();
    cfio_outbox_channel(cfio_job.home);
    /* In each round, the clients are spread evenly over the servers. */
    for (uint64_t round = 0; round < pool.owners; round++)
        cfio_outbox_channel(
            cfio_layout_server(&pool, (uint64_t)cfio_job.client + round, cfio_job.servers));
    cfio_outbox_unlock();
}

void cfio_client_finalize(void)
{
    int64_t begin_ns = cfio_now_ns();

    if (!cfio_client_is_on())
        return;
    cfio_thread_inside++;
    /* A serial NetCDF file may be closed after MPI_Finalize, and then still needs its server. */
    bool leaving = !cfio_stream_any_replayed();
    /* Giving memory back takes a while, and the servers may still be writing. */
    if (leaving)
        cfio_staging_wind_down();
    cfio_ledger_finalize(leaving);
    cfio_stats_span(NULL, CFIO_SPAN_DRAIN, begin_ns);
    cfio_client_state = leaving ? CFIO_CLIENT_OFF : CFIO_CLIENT_FINALIZED;
    cfio_staging_leave_pool();
    if (leaving) {
        cfio_outbox_close();
        cfio_lifeline_stop();
    }
    cfio_thread_inside--;
}

void cfio_client_land(enum cfio_ending ending)
{
    if (cfio_client_state == CFIO_CLIENT_OFF || getpid() != client_pid)
        return;
    cfio_lifeline_land(ending);
    if (ending == CFIO_ENDING_JOB) {
        cfio_client_state = CFIO_CLIENT_OFF; /* The ledger would never answer the guard again. */
    } else if (ending == CFIO_ENDING_PROCESS) {
        enum cfio_client_state on = CFIO_CLIENT_ON;

        /* Nothing lands after this, so whatever the exit handlers still write must wait. */
        atomic_compare_exchange_strong(&cfio_client_state, &on, CFIO_CLIENT_FINALIZED);
    }
}
