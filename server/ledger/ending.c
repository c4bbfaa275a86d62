#include "server/ledger/ending.h"

#include "common/job.h"
#include "server/courier.h"
#include "server/fate.h"
#include "server/ledger/commits.h"
#include "server/ledger/roster.h"
#include "server/ledger/waiters.h"

static struct client {
    bool may_leave;
    bool finalized;
} * clients;
static int finalized_count, departed_count;

static bool frozen; /* the final round has been called for */
static bool failed; /* a write is lost */
static bool broken; /* a client has died, or has ended the job */

void cfio_ending_start(void)
{
    clients = cfio_server_checked(calloc((size_t)cfio_job.clients, sizeof *clients));
}

bool cfio_ending_has_failed(void)
{
    return failed;
}

void cfio_ending_reply(struct cfio_caller *caller, const struct cfio_message *reply)
{
    if (!frozen)
        cfio_caller_send(caller, reply);
}

static void await_round(struct cfio_caller *caller, unsigned flags,
                        void (*done)(const struct cfio_waiter *))
{
    frozen |= flags & CFIO_DRAIN_FINAL;
    cfio_waiters_await_round((struct cfio_waiter){.caller = caller,
                                                  .done = done,
                                                  .horizon = failed ? 0 : cfio_commits_horizon()},
                             flags);
}

/* ---- A failure ---- */

static void stop(const struct cfio_waiter *waiter)
{
    (void)waiter;
    cfio_caller_broadcast(CFIO_ROLE_LIFELINE, &CFIO_MESSAGE(CFIO_OP_STOPPED));
    cfio_fate_expect_end();
    cfio_courier_broadcast(&CFIO_MESSAGE(CFIO_OP_FINISHED, .value = EXIT_FAILURE));
}

void cfio_ending_fail(const char *path_and_cause)
{
    cfio_log(CFIO_LOG_ERROR, "cannot write %s%s", path_and_cause,
             failed ? "" : ". The program could not be told, so the job stops");
    if (failed)
        return;
    failed = true;
    await_round(NULL, CFIO_DRAIN_FINAL, stop);
}

/* ---- A client that is about to end ---- */

static void let_go(const struct cfio_waiter *waiter)
{
    if (!failed)
        CFIO_REPLY(waiter->caller, .failure = 0);
}

/* Ranks tend to end together, so a second round takes what the others wrote during the first. */
static void audit_and_let_go(const struct cfio_waiter *waiter)
{
    await_round(waiter->caller, CFIO_DRAIN_AUDIT, let_go);
}

static void freeze_and_let_go(const struct cfio_waiter *waiter)
{
    await_round(waiter->caller, CFIO_DRAIN_FINAL, let_go);
}

static void end(struct cfio_caller *caller, enum cfio_ending ending)
{
    switch (ending) {
    case CFIO_ENDING_MAYBE:
        await_round(caller, 0, let_go);
        break;
    case CFIO_ENDING_PROCESS:
        clients[caller->index].may_leave = true;
        cfio_roster_abandon(caller->index);
        await_round(caller, 0, audit_and_let_go);
        break;
    case CFIO_ENDING_JOB:
        broken = true;
        await_round(caller, 0, freeze_and_let_go);
        break;
    }
}

/* ---- MPI_Finalize ---- */

static void announce_finalize(const struct cfio_waiter *waiter)
{
    (void)waiter;
    if (frozen)
        return;
    cfio_courier_broadcast(&CFIO_MESSAGE(CFIO_OP_FINALIZED));
    cfio_caller_broadcast(CFIO_ROLE_LEDGER, &CFIO_MESSAGE(CFIO_OP_REPLY));
}

static void finalize(struct client *client, bool leaving)
{
    client->may_leave |= leaving;
    if (client->finalized)
        return;
    client->finalized = true;
    if (++finalized_count == cfio_job.clients)
        await_round(NULL, CFIO_DRAIN_AUDIT, announce_finalize);
}

void cfio_ending_handle(struct cfio_caller *caller, const struct cfio_message *message)
{
    if (caller->index >= cfio_job.clients)
        return;
    if (message->op == CFIO_OP_FINALIZE)
        finalize(&clients[caller->index], message->flags);
    else
        end(caller, message->flags);
}

/* ---- Departures ---- */

static void finish(const struct cfio_waiter *waiter)
{
    bool in_order = !broken && finalized_count == cfio_job.clients;
    int status = broken ? EXIT_FAILURE : EXIT_SUCCESS;

    (void)waiter;
    if (failed)
        return;
    cfio_fate_expect_end();
    cfio_courier_broadcast(&CFIO_MESSAGE(CFIO_OP_FINISHED, .value = status, .flags = in_order));
}

void cfio_ending_part_with(int client)
{
    static bool finishing;

    if (client >= cfio_job.clients || finishing || failed)
        return;
    if (!clients[client].may_leave && !broken) {
        cfio_log(CFIO_LOG_ERROR,
                 "the program's rank %d died or was cut off; landing what was "
                 "staged, and stopping the job",
                 client);
        broken = true;
    }
    finishing = ++departed_count == cfio_job.clients || broken;
    if (finishing)
        await_round(NULL, CFIO_DRAIN_FINAL, finish);
}
