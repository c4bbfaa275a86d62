/* The collective start of a job: settings, roles, addresses. Runs on the real MPI_COMM_WORLD. */
#pragma once

#include "shim/pmpi/mpi_api.h"

#include <stdbool.h>

/*
 * Fills cfio_settings and cfio_job, and starts this rank's client or server. Returns the
 * communicator of the clients, or of the servers; or MPI_COMM_NULL if the job runs unshimmed.
 * If any rank fails, all call exit. A `volunteer` is a rank of `cfio serve`.
 */
MPI_Comm cfio_carve(bool volunteer);
