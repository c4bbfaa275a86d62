/*
 * A client's lifeline: a thread with its own link to the ledger. Each end learns from it that the
 * other has died, and a dying client asks through it for a landing, whatever locks it holds.
 */
#pragma once

#include "rdma/wire.h"

int cfio_lifeline_start(void);

/* Ends the thread and the link, which tells the ledger that this client has left. */
void cfio_lifeline_stop(void);

/* Asks, and waits. Safe in a signal handler. */
void cfio_lifeline_land(enum cfio_ending ending);
