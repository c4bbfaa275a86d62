#include "server/ledger/roster.h"

#include "common/job.h"
#include "server/courier.h"

static struct inode {
    uint64_t number;
    int holds;
    struct cfio_enrolled *streams;
    UT_hash_handle hh;
} * inodes;

static struct cfio_enrolled *streams;
static struct cfio_board *board;

void cfio_roster_start(struct cfio_board *shown)
{
    board = shown;
}

static struct inode *find_inode(uint64_t number)
{
    struct inode *inode;

    CFIO_HASH_FIND(inodes, number, inode);
    return inode;
}

static struct inode *make_inode(uint64_t number)
{
    struct inode *inode = find_inode(number);

    if (!inode) {
        inode = CFIO_NEW(struct inode, .number = number);
        CFIO_HASH_ADD(inodes, number, inode);
    }
    return inode;
}

static void forget_if_unused(struct inode *inode)
{
    if (inode->holds || inode->streams)
        return;
    HASH_DEL(inodes, inode);
    free(inode);
}

void cfio_roster_post(const struct cfio_enrolled *stream, const struct cfio_message *message)
{
    for (uint32_t owner = 0; owner < stream->plan.layout.owners; owner++)
        cfio_courier_post(cfio_layout_server(&stream->plan.layout, owner, cfio_job.servers),
                          message);
}

static void post_held(const struct cfio_enrolled *stream, int change)
{
    cfio_roster_post(
        stream, &CFIO_MESSAGE(CFIO_OP_HELD, .inode = stream->plan.identity.inode, .value = change));
}

/*
 * libnetcdf caches, so a replayed file can share its order only with its own client's replay.
 * Anything else gets from the real library, and from HDF5's lock, what it would have got anyway.
 */
static enum cfio_refusal share_with(struct cfio_plan *plan, int client,
                                    const struct cfio_enrolled *other)
{
    bool replayed = plan->kind == CFIO_STREAM_REPLAY;

    if (!other->closed && (plan->kind != other->plan.kind || (replayed && client != other->client)))
        return CFIO_REFUSAL_CONFLICT;
    if (replayed && other->plan.layout.owners > 1)
        return CFIO_REFUSAL_LANDING;
    plan->layout = other->plan.layout;
    /* Streams are listed as they came, so the last closed one counts, unless any is open. */
    plan->previous =
        other->closed && (plan->previous || !plan->had_contents) ? other->plan.stream : 0;
    plan->had_contents = true;
    return CFIO_REFUSAL_NONE;
}

enum cfio_refusal cfio_roster_enroll(struct cfio_plan *plan, int client)
{
    struct inode *inode = make_inode(plan->identity.inode);
    struct cfio_enrolled *stream;

    DL_FOREACH (inode->streams, stream) {
        enum cfio_refusal refusal = cfio_identity_equal(&stream->plan.identity, &plan->identity)
                                        ? share_with(plan, client, stream)
                                        : CFIO_REFUSAL_NONE;
        if (refusal)
            return refusal;
    }
    stream = CFIO_NEW(struct cfio_enrolled, .plan = *plan, .client = client);
    DL_APPEND(inode->streams, stream);
    CFIO_HASH_ADD(streams, plan.stream, stream);
    board->streams++;
    CFIO_BOARD_SLOT(board, inode->number)++;
    if (inode->holds)
        post_held(stream, 1);
    return CFIO_REFUSAL_NONE;
}

void cfio_roster_retire(struct cfio_enrolled *stream)
{
    if (!stream)
        return;
    struct inode *inode = find_inode(stream->plan.identity.inode);
    if (inode->holds)
        post_held(stream, -1);
    board->retired++;
    CFIO_BOARD_SLOT(board, inode->number)--;
    board->streams--;
    HASH_DEL(streams, stream);
    DL_DELETE(inode->streams, stream);
    forget_if_unused(inode);
    free(stream);
}

struct cfio_enrolled *cfio_roster_find(uint64_t id)
{
    struct cfio_enrolled *stream;

    CFIO_HASH_FIND(streams, id, stream);
    return stream;
}

const struct cfio_enrolled *cfio_roster_streams(uint64_t number)
{
    const struct inode *inode = find_inode(number);

    return inode ? inode->streams : NULL;
}

void cfio_roster_hold(uint64_t number, int change)
{
    struct inode *inode = make_inode(number);
    const struct cfio_enrolled *stream;
    bool was_held = inode->holds;

    inode->holds = MAX(inode->holds + change, 0);
    if (was_held != (inode->holds > 0))
        DL_FOREACH (inode->streams, stream)
            post_held(stream, change);
    forget_if_unused(inode);
}

bool cfio_roster_is_held(uint64_t number)
{
    const struct inode *inode = find_inode(number);

    return inode && inode->holds;
}

void cfio_roster_abandon(int client)
{
    struct cfio_enrolled *stream, *next;

    HASH_ITER (hh, streams, stream, next) {
        if (stream->client != client || stream->closed || stream->plan.kind != CFIO_STREAM_REPLAY)
            continue;
        stream->closed = true;
        cfio_roster_post(stream, &CFIO_MESSAGE(CFIO_OP_ABANDON, .stream = stream->plan.stream));
    }
}
