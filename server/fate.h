/* How a server process ends. Its main thread sleeps here, in the calls of server/server.h. */
#pragma once

#include <stdbool.h>

/* Every client has called MPI_Finalize. */
void cfio_fate_finalized(void);

/*
 * Everything has landed, and the process is to exit. Unless the job ended `in_order`, the launcher
 * first gets a moment to end it, so that the program's exit status stands and not ours.
 */
void cfio_fate_finished(int status, bool in_order);

/* From now on, other servers may exit. */
void cfio_fate_expect_end(void);

/* Ends the process with a message, unless the job is ending anyway. */
void cfio_fate_lose_server(int server);
