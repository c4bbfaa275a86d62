/* The ends of a client other than MPI_Finalize and MPI_Abort. */
#pragma once

#include "shim/client.h"

/* cfio_client_land with signals blocked, unless this is a child or is landing already. */
void cfio_dying_land(enum cfio_ending ending);

/* Takes over the signals whose default action kills. */
void cfio_signals_start(void);

/* Gives the calling thread a stack for signal handlers, unless it has one. */
void cfio_signal_stack_start(void);
