/*
 * The ledger: the job's list of forwarded files and of commits that have not landed. The first
 * server keeps it, and only that server's loop runs the code in this folder.
 */
#pragma once

#include "rdma/board.h"
#include "server/caller.h"

void cfio_ledger_start(struct cfio_board *board);

void cfio_ledger_handle(struct cfio_caller *caller, const struct cfio_message *message);

/*
 * A client that holds a file does not wait if the board shows no stream on it. Its message may then
 * be behind that of a stream which is just enrolling. So a newcomer gets its reply only after one
 * more round of the hub, which the loop must not wait for.
 */
bool cfio_ledger_has_newcomers(void);
void cfio_ledger_end_round(void);

/* A client's lifeline has closed. */
void cfio_ledger_part_with(int client);
