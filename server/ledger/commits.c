#include "server/ledger/commits.h"

#include "server/courier.h"
#include "server/ledger/ending.h"
#include "server/ledger/roster.h"
#include "server/ledger/waiters.h"

/* The lead's word that a commit has landed may come before the client's pledge of it. */
struct commit {
    uint64_t id;
    struct cfio_enrolled *stream; /* null until pledged */
    bool closes;
    uint64_t number;            /* zero if its client waits for it, so that it has not returned */
    struct cfio_caller *caller; /* that client */
    bool ended;
    int failure;
    char *failure_text;
    bool fatal;
    struct commit *prev, *next; /* in `pending` */
    UT_hash_handle hh;
};

static struct commit *commits;
static struct commit *pending; /* by number. A failed one stays until the program is told. */
static uint64_t last_number;

uint64_t cfio_commits_horizon(void)
{
    return pending ? last_number : 0;
}

static void stop_for(struct commit *commit)
{
    if (commit->fatal)
        return;
    commit->fatal = true;
    cfio_courier_broadcast(&CFIO_MESSAGE(CFIO_OP_DOOMED, .id = commit->number));
    cfio_ending_fail(commit->failure_text);
}

bool cfio_commits_block(uint64_t horizon, const uint64_t *inode)
{
    for (struct commit *commit = pending; commit && commit->number <= horizon;
         commit = commit->next) {
        if (inode && commit->stream->plan.identity.inode != *inode)
            continue;
        if (commit->ended)
            stop_for(commit);
        return true;
    }
    return false;
}

static struct commit *find_commit(uint64_t id)
{
    struct commit *commit;

    CFIO_HASH_FIND(commits, id, commit);
    if (!commit) {
        commit = CFIO_NEW(struct commit, .id = id);
        CFIO_HASH_ADD(commits, id, commit);
    }
    return commit;
}

static void forget(struct commit *commit)
{
    if (commit->failure)
        cfio_courier_post((int)commit->stream->plan.layout.first,
                          &CFIO_MESSAGE(CFIO_OP_FORGIVEN, .id = commit->id));
    if (commit->closes && !cfio_ending_has_failed()) /* A fatal commit may point to the stream. */
        cfio_roster_retire(commit->stream);
    if (commit->number)
        DL_DELETE(pending, commit); // NOLINT(clang-analyzer-core.NullDereference): it is listed
    HASH_DEL(commits, commit);
    cfio_waiters_reconsider();
    cfio_caller_drop(commit->caller);
    free(commit->failure_text);
    free(commit);
}

/*
 * A failure is the program's to deal with once it has been told. What it did before, trusting the
 * commit, must still not happen; and of a closed file it can never be told.
 */
static void judge_failure(struct commit *commit)
{
    const struct cfio_enrolled *stream = commit->stream;
    bool too_late = stream->told_at ? cfio_waiters_rely_on(commit->number, stream->told_at,
                                                           stream->plan.identity.inode)
                                    : commit->closes;

    if (too_late || cfio_ending_has_failed())
        stop_for(commit);
    else if (stream->told_at)
        forget(commit);
    else
        cfio_waiters_reconsider();
}

static void tell(struct cfio_enrolled *stream)
{
    struct commit *commit, *next;

    if (!stream || stream->told_at)
        return;
    stream->told_at = ++last_number;
    DL_FOREACH_SAFE (pending, commit, next)
        if (commit->stream == stream && commit->ended)
            judge_failure(commit);
}

static void conclude(struct commit *commit)
{
    if (!commit->stream || !commit->ended)
        return;
    if (commit->caller) {
        if (commit->failure)
            tell(commit->stream);
        cfio_ending_reply(commit->caller, &CFIO_MESSAGE(CFIO_OP_REPLY, .failure = commit->failure));
        forget(commit);
    } else if (commit->failure) {
        judge_failure(commit);
    } else {
        forget(commit);
    }
}

static void pledge(struct cfio_caller *caller, const struct cfio_message *message)
{
    struct commit *commit = find_commit(message->id);

    commit->stream = cfio_roster_find(message->stream);
    if (!commit->stream)
        cfio_fatal("rank %d committed a file that is not open; stopping the job", caller->index);
    commit->closes = message->flags & CFIO_COMMIT_CLOSE;
    commit->stream->closed |= commit->closes;
    if (message->flags & CFIO_COMMIT_WAIT) {
        commit->caller = cfio_caller_keep(caller);
    } else {
        commit->number = ++last_number;
        DL_APPEND(pending, commit);
    }
    conclude(commit);
}

static void land(const struct cfio_message *message)
{
    struct commit *commit = find_commit(message->id);

    commit->ended = true;
    commit->failure = message->failure;
    if (commit->failure)
        commit->failure_text = cfio_server_checked(strdup(cfio_wire_tail(message)));
    conclude(commit);
}

void cfio_commits_handle(struct cfio_caller *caller, const struct cfio_message *message)
{
    struct cfio_enrolled *stream = cfio_roster_find(message->stream);

    if (message->op == CFIO_OP_PLEDGE)
        pledge(caller, message);
    else if (message->op == CFIO_OP_LANDED)
        land(message);
    else if (message->op == CFIO_OP_TOLD)
        tell(stream);
    else if (stream && !stream->told_at)
        cfio_ending_fail(cfio_wire_tail(message));
}
