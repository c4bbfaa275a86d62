/* Gathers every process's figures at the end of the job. */
#pragma once

#include "shim/pmpi/mpi_api.h"

/* Every rank calls this in MPI_Init, before it starts the client or the server. */
void cfio_report_start(void);

/*
 * Collective over all ranks, servers included, once everything has landed. Rank 0, which is
 * client 0, writes CFIO_REPORT and prints the summary. A report that cannot be written costs only
 * a message.
 */
void cfio_report_finish(MPI_Comm real_world);
