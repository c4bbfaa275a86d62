#include "server/ledger/ledger.h"

#include "common/job.h"
#include "common/stats.h"
#include "server/courier.h"
#include "server/ledger/commits.h"
#include "server/ledger/ending.h"
#include "server/ledger/roster.h"
#include "server/ledger/waiters.h"

/* Those that have enrolled in this round, and in the last. */
static struct cfio_waiter *newcomers, *due;

void cfio_ledger_start(struct cfio_board *board)
{
    cfio_roster_start(board);
    cfio_ending_start();
    for (int server = 0; server < cfio_job.servers; server++)
        cfio_courier_greet(server);
}

static void answer_client(const struct cfio_waiter *waiter)
{
    cfio_ending_reply(waiter->caller, &waiter->reply);
}

static void answer_server(const struct cfio_waiter *waiter)
{
    cfio_courier_post(waiter->caller->index, &CFIO_MESSAGE(CFIO_OP_REACHED, .id = waiter->horizon));
}

static struct cfio_waiter client_waiter(struct cfio_caller *caller)
{
    return (struct cfio_waiter){.caller = caller,
                                .done = answer_client,
                                .reply = CFIO_MESSAGE(CFIO_OP_REPLY),
                                .horizon = cfio_commits_horizon()};
}

static void enroll(struct cfio_caller *caller, const struct cfio_message *message)
{
    struct cfio_waiter waiter = client_waiter(caller);

    waiter.reply.plan = message->plan;
    waiter.reply.flags = cfio_roster_enroll(&waiter.reply.plan, caller->index);
    struct cfio_waiter *newcomer = cfio_waiters_copy(waiter);

    DL_APPEND(newcomers, newcomer);
}

bool cfio_ledger_has_newcomers(void)
{
    return newcomers || due;
}

void cfio_ledger_end_round(void)
{
    struct cfio_waiter *waiter, *next;

    DL_FOREACH_SAFE (due, waiter, next) {
        uint64_t inode = waiter->reply.plan.identity.inode;

        /* The owners must know that the file is held before its first write comes. */
        if (!waiter->reply.flags && cfio_roster_is_held(inode))
            cfio_waiters_await_file(*waiter, inode);
        else
            answer_client(waiter);
        cfio_waiters_free(waiter);
    }
    due = newcomers;
    newcomers = NULL;
    cfio_waiters_review();
}

static void handle(struct cfio_caller *caller, const struct cfio_message *message)
{
    switch (message->op) {
    case CFIO_OP_ENROLL:
        enroll(caller, message);
        break;
    case CFIO_OP_WITHDRAW:
        cfio_roster_retire(cfio_roster_find(message->stream));
        break;
    case CFIO_OP_HOLD:
        cfio_roster_hold(message->inode, (int)message->value);
        break;
    case CFIO_OP_HORIZON:
        CFIO_REPLY(caller, .id = cfio_commits_horizon());
        break;
    case CFIO_OP_AWAIT_FILE:
        cfio_waiters_await_file(client_waiter(caller), message->inode);
        break;
    case CFIO_OP_AWAIT_COMMITS:
        cfio_waiters_add(client_waiter(caller));
        break;
    case CFIO_OP_AWAIT_ALL:
        cfio_waiters_await_round(client_waiter(caller), 0);
        break;
    case CFIO_OP_AWAIT_HORIZON:
        cfio_waiters_add(
            (struct cfio_waiter){.caller = caller, .done = answer_server, .horizon = message->id});
        break;
    case CFIO_OP_DRAINED:
        cfio_waiters_drained(message->id);
        break;
    case CFIO_OP_FINALIZE:
    case CFIO_OP_END:
        cfio_ending_handle(caller, message);
        break;
    default:
        cfio_commits_handle(caller, message);
    }
}

void cfio_ledger_handle(struct cfio_caller *caller, const struct cfio_message *message)
{
    cfio_stats_count(CFIO_COUNTER_LEDGER_REQUESTS, 1);
    handle(caller, message);
    cfio_waiters_review();
}

void cfio_ledger_part_with(int client)
{
    cfio_ending_part_with(client);
    cfio_waiters_review();
}
