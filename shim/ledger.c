#include "shim/ledger.h"

#include "rdma/board.h"
#include "shim/channel.h"
#include "shim/client.h"

#include <errno.h>

static struct cfio_channel_lock lock = CFIO_CHANNEL_LOCK_INITIALIZER;
static struct cfio_channel channel;
static const struct cfio_board *board; /* null away from the ledger's host */

/* Another thread may be about to ask while this one finalizes; its question is then moot. */
static bool left;

enum delivery {
    LAZILY,
    IN_ORDER,
    WITH_REPLY,
};

static struct cfio_message deliver(const struct cfio_message *message, enum delivery delivery)
{
    struct cfio_message reply = {0};
    int saved_errno = errno;

    cfio_channel_lock(&lock);
    if (!left) {
        cfio_channel_send(&channel, message);
        if (delivery == IN_ORDER)
            cfio_channel_settle(&channel);
        if (delivery == WITH_REPLY)
            reply = *cfio_channel_receive(&channel);
        left = message->op == CFIO_OP_FINALIZE && message->flags;
    }
    cfio_channel_unlock(&lock);
    errno = saved_errno;
    return reply;
}

int cfio_ledger_connect(void)
{
    int error = cfio_channel_open(&channel, 0, CFIO_ROLE_LEDGER);

    if (!error)
        board = cfio_link_board(channel.link);
    return error;
}

void cfio_ledger_herald(void)
{
    cfio_link_herald(channel.link);
}

struct cfio_message cfio_ledger_call(const struct cfio_message *message)
{
    return deliver(message, WITH_REPLY);
}

uint64_t cfio_ledger_horizon(void)
{
    return cfio_ledger_call(&CFIO_MESSAGE(CFIO_OP_HORIZON)).id;
}

void cfio_ledger_tell(const struct cfio_message *message)
{
    deliver(message, IN_ORDER);
}

/* The link stays open, since other threads read its board without the lock. */
void cfio_ledger_finalize(bool leaving)
{
    cfio_ledger_call(&CFIO_MESSAGE(CFIO_OP_FINALIZE, .flags = leaving));
}

bool cfio_ledger_is_idle(void)
{
    return !cfio_client_is_on() || (board && !board->streams);
}

bool cfio_ledger_has_pending_commits(void)
{
    return !cfio_ledger_is_idle() && cfio_ledger_horizon();
}

uint64_t cfio_ledger_mark(void)
{
    return cfio_client_is_on() && board ? board->retired : 0;
}

bool cfio_ledger_may_know(uint64_t inode)
{
    return cfio_client_is_on() && (!board || CFIO_BOARD_SLOT(board, inode));
}

bool cfio_ledger_await_file(uint64_t inode, uint64_t mark)
{
    if (!cfio_ledger_may_know(inode))
        return cfio_client_is_on() && board->retired != mark;
    cfio_ledger_call(&CFIO_MESSAGE(CFIO_OP_AWAIT_FILE, .inode = inode));
    return true;
}

void cfio_ledger_hold(uint64_t inode)
{
    if (!cfio_client_is_on())
        return;
    deliver(&CFIO_MESSAGE(CFIO_OP_HOLD, .inode = inode, .value = 1), LAZILY);
    cfio_ledger_await_file(inode, 0);
}

void cfio_ledger_release(uint64_t inode)
{
    if (!cfio_client_is_on())
        return;
    /* The writers of a live file go on waiting until the ledger hears of this. */
    bool live = board && CFIO_BOARD_SLOT(board, inode);
    deliver(&CFIO_MESSAGE(CFIO_OP_HOLD, .inode = inode, .value = -1), live ? IN_ORDER : LAZILY);
}

void cfio_ledger_await_commits(void)
{
    if (!cfio_ledger_is_idle())
        cfio_ledger_call(&CFIO_MESSAGE(CFIO_OP_AWAIT_COMMITS));
}

void cfio_ledger_await_all(void)
{
    if (!cfio_ledger_is_idle())
        cfio_ledger_call(&CFIO_MESSAGE(CFIO_OP_AWAIT_ALL));
}
