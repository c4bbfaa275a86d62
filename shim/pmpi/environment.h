/* The other places where MPI tells the size of the job: MPI_INFO_ENV and the sessions' world. */
#pragma once

/* Collective over the clients. Needs cfio_world. */
void cfio_environment_start(void);
