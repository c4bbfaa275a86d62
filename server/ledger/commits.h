/*
 * The commits that have returned to the program but have not landed, numbered as they were made.
 * A *horizon* is such a number: it covers that commit and all before it.
 */
#pragma once

#include "server/caller.h"

/* Covers every commit so far; zero if they have all landed. */
uint64_t cfio_commits_horizon(void);

/*
 * Whether a commit within the horizon, of one inode or of any (null), has not landed. If that is
 * because it has failed and the program has not been told, the job begins to stop.
 */
bool cfio_commits_block(uint64_t horizon, const uint64_t *inode);

/* Takes CFIO_OP_PLEDGE, _LANDED, _TOLD and _LOST. */
void cfio_commits_handle(struct cfio_caller *caller, const struct cfio_message *message);
