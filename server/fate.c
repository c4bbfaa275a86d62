#include "server/fate.h"

#include "common/log.h"
#include "common/thread.h"
#include "server/server.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* Open MPI kills a failed job's ranks after two seconds. Slurm by default never does. */
enum {
    LAUNCHER_GRACE_S = 3
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool finalized, finished, finished_in_order;
static int exit_status;
static _Atomic bool end_expected;

void cfio_fate_finalized(void)
{
    pthread_mutex_lock(&lock);
    finalized = true;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
}

/* The main thread may be stuck in MPI, waiting for a rank that has died. */
static void exit_after_grace(void *unused)
{
    (void)unused;
    sleep(LAUNCHER_GRACE_S);
    _exit(exit_status);
}

void cfio_fate_expect_end(void)
{
    end_expected = true;
}

void cfio_fate_finished(int status, bool in_order)
{
    cfio_fate_expect_end();
    pthread_mutex_lock(&lock);
    if (!finished) {
        finished = true;
        finished_in_order = in_order;
        exit_status = status;
        if (!in_order && cfio_thread_start(NULL, "cfio-exit", exit_after_grace, NULL))
            _exit(status);
    }
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
}

void cfio_fate_lose_server(int server)
{
    if (!end_expected)
        cfio_fatal("lost I/O server %d; stopping the job. A file with a .cfio-pending marker "
                   "beside it is unfinished",
                   server);
}

bool cfio_server_await_finalize(void)
{
    pthread_mutex_lock(&lock);
    while (!finalized && !finished)
        pthread_cond_wait(&changed, &lock);
    bool result = finalized;
    pthread_mutex_unlock(&lock);
    return result;
}

void cfio_server_exit(void)
{
    pthread_mutex_lock(&lock);
    while (!finished_in_order)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    /* MPICH says goodbye to its launcher in an exit handler. MPI_Init cut off the program's. */
    exit(exit_status);
}
