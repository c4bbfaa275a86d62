#include "server/ledger/waiters.h"

#include "common/job.h"
#include "server/courier.h"
#include "server/ledger/commits.h"
#include "server/ledger/roster.h"

#define ROUND_DRAIN_ID 0

static struct cfio_waiter *waiters; /* reviewed, and found to wait */
static struct cfio_waiter *unreviewed;
static uint64_t last_drain_id;

static uint64_t rounds_begun, rounds_over;
static int round_missing;
static unsigned next_round_flags; /* zero: none is wanted */

struct cfio_waiter *cfio_waiters_copy(struct cfio_waiter waiter)
{
    struct cfio_waiter *copy = cfio_server_checked(malloc(sizeof *copy));

    *copy = waiter;
    cfio_caller_keep(copy->caller);
    return copy;
}

void cfio_waiters_free(struct cfio_waiter *waiter)
{
    cfio_caller_drop(waiter->caller);
    free(waiter);
}

void cfio_waiters_add(struct cfio_waiter waiter)
{
    struct cfio_waiter *added = cfio_waiters_copy(waiter);

    DL_APPEND(unreviewed, added);
}

static bool repeats_layout(const struct cfio_enrolled *stream, const struct cfio_enrolled *first)
{
    for (; first != stream; first = first->next)
        if (!memcmp(&first->plan.layout, &stream->plan.layout, sizeof first->plan.layout))
            return true;
    return false;
}

void cfio_waiters_await_file(struct cfio_waiter waiter, uint64_t inode)
{
    const struct cfio_enrolled *first = cfio_roster_streams(inode), *stream;

    waiter.one_file = true;
    waiter.inode = inode;
    waiter.drain_id = ++last_drain_id;
    DL_FOREACH (first, stream) {
        if (repeats_layout(stream, first))
            continue;
        waiter.drains += stream->plan.layout.owners;
        cfio_roster_post(stream,
                         &CFIO_MESSAGE(CFIO_OP_DRAIN, .id = waiter.drain_id, .inode = inode));
    }
    cfio_waiters_add(waiter);
}

static void begin_round(void)
{
    if (round_missing || !next_round_flags)
        return;
    cfio_courier_broadcast(
        &CFIO_MESSAGE(CFIO_OP_DRAIN, .id = ROUND_DRAIN_ID, .flags = next_round_flags));
    rounds_begun++;
    round_missing = cfio_job.servers;
    next_round_flags = 0;
}

void cfio_waiters_await_round(struct cfio_waiter waiter, unsigned drain_flags)
{
    waiter.round = rounds_begun + 1;
    next_round_flags |= CFIO_DRAIN_ALL | drain_flags;
    begin_round();
    cfio_waiters_add(waiter);
}

void cfio_waiters_drained(uint64_t id)
{
    struct cfio_waiter *waiter;

    if (id == ROUND_DRAIN_ID) {
        if (--round_missing)
            return;
        rounds_over++;
        begin_round();
        cfio_waiters_reconsider();
        return;
    }
    DL_SEARCH_SCALAR(waiters, waiter, drain_id, id);
    if (waiter && --waiter->drains == 0) {
        DL_DELETE(waiters, waiter);
        DL_APPEND(unreviewed, waiter);
    }
}

void cfio_waiters_reconsider(void)
{
    DL_CONCAT(waiters, unreviewed);
    unreviewed = waiters;
    waiters = NULL;
}

bool cfio_waiters_rely_on(uint64_t number, uint64_t end, uint64_t inode)
{
    const struct cfio_waiter *waiter;

    cfio_waiters_reconsider();
    DL_FOREACH (unreviewed, waiter)
        if (waiter->horizon >= number && waiter->horizon < end &&
            (!waiter->one_file || waiter->inode == inode))
            return true;
    return false;
}

void cfio_waiters_review(void)
{
    while (unreviewed) {
        struct cfio_waiter *waiter = unreviewed;

        DL_DELETE(unreviewed, waiter);
        if (cfio_commits_block(waiter->horizon, waiter->one_file ? &waiter->inode : NULL) ||
            waiter->drains || waiter->round > rounds_over) {
            DL_APPEND(waiters, waiter);
            continue;
        }
        waiter->done(waiter);
        cfio_waiters_free(waiter);
    }
}
