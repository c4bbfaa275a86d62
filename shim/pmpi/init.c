/* The start and the regular end of a job, on clients and servers. */
#include "shim/pmpi/init.h"

#include "common/job.h"
#include "common/log.h"
#include "server/server.h"
#include "shim/client.h"
#include "shim/guard/guard.h"
#include "shim/pmpi/abi.h"
#include "shim/pmpi/abort.h"
#include "shim/pmpi/attributes.h"
#include "shim/pmpi/carve.h"
#include "shim/pmpi/environment.h"
#include "shim/pmpi/keyvals.h"
#include "shim/pmpi/report.h"
#include "shim/pmpi/world.h"

#include <fenv.h>
#include <stdlib.h>
#include <unistd.h>

#define BARRIER_NAP_MAX_NS (5 * CFIO_NS_PER_MS)

static bool is_volunteer;

/* True during the carve, which may stop the job, and for good on a server. */
static bool has_left_program;

/*
 * Exit handlers run newest first, and this one is registered just before MPI starts. So exit runs
 * MPI's own, without which MPICH's launcher takes the process for dead, but not the program's.
 */
static void skip_program_handlers(int status, void *unused)
{
    (void)unused;
    if (has_left_program)
        _exit(status);
}

static _Noreturn void serve(void)
{
    if (cfio_server_await_finalize()) {
        cfio_report_finish(MPI_COMM_WORLD);
        CFIO_REAL(PMPI_Finalize)();
    }
    cfio_server_exit();
}

static bool is_spawned(void)
{
    MPI_Comm parent;

    CFIO_MPI(PMPI_Comm_get_parent, &parent);
    return parent != MPI_COMM_NULL;
}

static void start_world(MPI_Comm clients)
{
    cfio_world = (struct cfio_world){.outer = MPI_COMM_WORLD, .inner = clients};
    CFIO_MPI(PMPI_Comm_set_name, clients, "MPI_COMM_WORLD");
    cfio_attributes_start();
    cfio_environment_start();
    cfio_abort_start();
}

static void end_world(void)
{
    MPI_Comm clients = cfio_world.inner;

    if (CFIO_FINALIZE_CLEARS_WORLD)
        CFIO_MPI(PMPI_Comm_free, &clients);
    cfio_world = (struct cfio_world){0};
}

static void join_job(void)
{
    fenv_t program_environment;

    /* The program's floating-point traps are off until this returns, which a server never does. */
    feholdexcept(&program_environment);
    has_left_program = true;
    MPI_Comm peers = cfio_carve(is_volunteer);
    if (cfio_job.server >= 0)
        serve();
    has_left_program = false;
    if (cfio_job.client >= 0) {
        start_world(peers);
        cfio_guard_start();
    }
    fesetenv(&program_environment);
}

static void begin_init(void)
{
    cfio_abi_check();
    if (on_exit(skip_program_handlers, NULL) != 0)
        cfio_fatal("no memory for an exit handler");
    cfio_thread_inside++;
}

static int end_init(int error)
{
    if (error == MPI_SUCCESS && !is_spawned())
        join_job();
    cfio_thread_inside--;
    return error;
}

CFIO_EXPORT int PMPI_Init(int *argc, char ***argv)
{
    begin_init();
    return end_init(CFIO_REAL(PMPI_Init)(argc, argv));
}

CFIO_EXPORT int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    begin_init();
    return end_init(CFIO_REAL(PMPI_Init_thread)(argc, argv, required, provided));
}

void cfio_init_volunteer(void)
{
    is_volunteer = true;
    begin_init();
    end_init(CFIO_REAL(PMPI_Init)(NULL, NULL));
}

/* A barrier that leaves the core to the servers, and to components that are still computing. */
static void await_clients(void)
{
    struct timespec nap = {.tv_nsec = 1000};
    MPI_Request request;
    int done;

    CFIO_MPI(PMPI_Ibarrier, cfio_world.inner, &request);
    for (;;) {
        CFIO_MPI(PMPI_Test, &request, &done, MPI_STATUS_IGNORE);
        if (done)
            break;
        nanosleep(&nap, NULL);
        nap.tv_nsec = MIN(nap.tv_nsec + nap.tv_nsec / 8, BARRIER_NAP_MAX_NS);
    }
}

CFIO_EXPORT int PMPI_Finalize(void)
{
    if (!cfio_world_is_carved())
        return CFIO_REAL(PMPI_Finalize)();

    int callback_error = cfio_keyval_finalize();

    cfio_thread_inside++;
    await_clients();
    end_world();
    cfio_client_finalize();
    cfio_report_finish(MPI_COMM_WORLD);
    int error = CFIO_REAL(PMPI_Finalize)();
    cfio_thread_inside--;
    return callback_error ? callback_error : error;
}
