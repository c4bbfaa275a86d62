/* The second half of placement: a home server for each client. Free of MPI. */
#pragma once

#include "shim/pmpi/placement.h"

/*
 * Sets `home` in the clients' roles. A host's servers share its clients evenly, up to twice the
 * job's average load. The other clients go to the servers that have the fewest. Either way a
 * server gets neighbouring ranks. May return -ENOMEM.
 */
int cfio_homes_assign(const struct cfio_rank *ranks, int count, int servers,
                      struct cfio_role *roles);
