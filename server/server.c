/* The loop: takes each message in the hub's order, and hands it to the part that it is for. */
#include "server/server.h"

#include "common/job.h"
#include "common/thread.h"
#include "server/courier.h"
#include "server/fate.h"
#include "server/lead.h"
#include "server/ledger/ledger.h"
#include "server/owner.h"
#include "server/worker.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

static struct cfio_hub *hub;

/* Launchers pass these to every rank. The clients decide what they mean; a server follows. */
static const int ignored_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1, SIGUSR2,
                                      SIGPIPE, SIGALRM, SIGTERM, SIGXCPU};

static void dispatch(struct cfio_caller *caller, const struct cfio_message *message)
{
    switch (message->op) {
    case CFIO_OP_HELLO:
        cfio_caller_greet(caller, message);
        return;
    case CFIO_OP_PART:
    case CFIO_OP_FORGIVEN:
        cfio_lead_handle(message);
        break;
    case CFIO_OP_FINALIZED:
        cfio_fate_finalized();
        break;
    case CFIO_OP_FINISHED:
        cfio_fate_finished((int)message->value, message->flags);
        break;
    default:
        if (cfio_wire_is_for_ledger(message->op))
            cfio_ledger_handle(caller, message);
        else
            cfio_owner_handle(caller, message);
    }
    if (caller->role == CFIO_ROLE_SERVER)
        CFIO_REPLY(caller, .failure = 0);
}

static void take_message(struct cfio_caller *caller, const struct cfio_hub_event *event)
{
    const struct cfio_message *message =
        cfio_wire_decode(event->message, event->bytes, caller->role, cfio_job.servers);

    cfio_stats_count(CFIO_COUNTER_MESSAGES, 1);
    if (message && (cfio_job.server == CFIO_LEDGER_SERVER || !cfio_wire_is_for_ledger(message->op)))
        dispatch(caller, message);
    else if (caller->role != CFIO_ROLE_UNKNOWN) /* One of our own: going on would lose a write. */
        cfio_fatal("a rank of this job sent a damaged message; stopping the job");
}

/* The ledger watches every server and client, and every server watches the ledger. */
static void take_departure(struct cfio_caller *caller)
{
    bool keeps_ledger = cfio_job.server == CFIO_LEDGER_SERVER;

    if (caller->role == CFIO_ROLE_LIFELINE && keeps_ledger)
        cfio_ledger_part_with(caller->index);
    if (caller->role == CFIO_ROLE_SERVER && (keeps_ledger || caller->index == CFIO_LEDGER_SERVER))
        cfio_fate_lose_server(caller->index);
    cfio_caller_leave(caller);
}

static void run(void *unused)
{
    (void)unused;
    for (;;) {
        struct cfio_hub_event event;
        int timeout_ms = cfio_lead_beat();
        int error = cfio_hub_next(hub, &event, cfio_ledger_has_newcomers() ? 0 : timeout_ms);

        if (error || event.begins_round)
            cfio_ledger_end_round();
        if (error == -EAGAIN)
            continue;
        errno = -error;
        if (error)
            cfio_fatal("this I/O server cannot take messages: %m; stopping the job");
        if (event.message)
            take_message(cfio_caller_of(event.peer), &event);
        else
            take_departure(cfio_caller_of(event.peer));
    }
}

int cfio_server_open(struct cfio_address *address)
{
    struct rlimit descriptors;

    for (size_t i = 0; i < CFIO_COUNT(ignored_signals); i++)
        sigaction(ignored_signals[i], &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    /* It holds the files and the links of many ranks. */
    if (!getrlimit(RLIMIT_NOFILE, &descriptors))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});

    int error = cfio_hub_open(&hub, address);
    errno = -error;
    if (error)
        cfio_log(CFIO_LOG_ERROR, "this I/O server cannot listen for clients: %m");
    return error;
}

int cfio_server_start(void)
{
    int error = cfio_courier_start();

    if (!error && cfio_job.server == CFIO_LEDGER_SERVER)
        cfio_ledger_start(cfio_hub_board(hub));
    if (!error && cfio_job.server != CFIO_LEDGER_SERVER)
        cfio_courier_greet(CFIO_LEDGER_SERVER);
    if (!error)
        error = cfio_workers_start(hub);
    if (!error)
        error = cfio_thread_start(NULL, "cfio-loop", run, NULL);
    errno = -error;
    if (error)
        cfio_log(CFIO_LOG_ERROR, "this I/O server cannot start its threads: %m");
    return error;
}
