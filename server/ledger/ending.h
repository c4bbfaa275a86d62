/* The ends of a job: MPI_Finalize, a client's exit or death, an abort, and a write that failed. */
#pragma once

#include "server/caller.h"

void cfio_ending_start(void);

/* Takes CFIO_OP_FINALIZE and CFIO_OP_END. */
void cfio_ending_handle(struct cfio_caller *caller, const struct cfio_message *message);

void cfio_ending_part_with(int client);

/* Prints why, lands every file that can still be landed, and then stops the job. */
void cfio_ending_fail(const char *path_and_cause);

bool cfio_ending_has_failed(void);

/* Lets a waiting client go on, unless the servers have stopped taking its writes. */
void cfio_ending_reply(struct cfio_caller *caller, const struct cfio_message *reply);
