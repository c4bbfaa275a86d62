/* The few counters that the ranks of one host share. */
#pragma once

#include "common/job.h"
#include "shim/pmpi/mpi_api.h"

/*
 * Collective over `host`, whose ranks pass the same unguessable `nonce`. The memory has no name
 * afterwards and lasts as long as the process. Prints the cause of a failure.
 */
int cfio_host_pool_attach(MPI_Comm host, uint64_t nonce, struct cfio_host_pool **pool);
