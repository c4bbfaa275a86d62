/* The attributes of the program's world live on the clients' communicator, so that dups get them.
 */
#pragma once

#include "shim/pmpi/mpi_api.h"

/* Needs cfio_world. */
void cfio_attributes_start(void);

/* The communicator to ask for an attribute of `comm`: only the real world has the predefined. */
MPI_Comm cfio_attribute_holder(MPI_Comm comm, int key);
