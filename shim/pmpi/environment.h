/* The other places where MPI tells the size of the job: MPI_INFO_ENV and the sessions' world. */
#pragma once

#include <stdbool.h>

/* Whether this process has opened a session, whose world would include any servers. */
bool cfio_environment_has_session(void);

/* Collective over the clients. Needs cfio_world. */
void cfio_environment_start(void);
