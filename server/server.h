/* The server, as MPI_Init sees it. It runs on its own threads and makes no MPI call. */
#pragma once

#include "rdma/link.h"

/* Opens the hub. Needs cfio_settings and cfio_link_setup. Prints the cause of a failure. */
int cfio_server_open(struct cfio_address *address);

/* Starts serving. Needs cfio_job. Prints the cause of a failure. */
int cfio_server_start(void);

/*
 * Sleeps until all clients have called cfio_client_finalize, and returns true; or until they have
 * all left, some without it, and returns false. A failed job ends the process instead.
 */
bool cfio_server_await_finalize(void);

/* Sleeps until all clients have left, which may be long after MPI_Finalize, and exits. */
_Noreturn void cfio_server_exit(void);
