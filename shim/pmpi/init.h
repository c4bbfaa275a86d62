/* MPI_Init and MPI_Finalize, as `cfio serve` needs them. */
#pragma once

/* Initializes MPI and offers this rank as a server. Returns only if the job has no use for it. */
void cfio_init_volunteer(void);
