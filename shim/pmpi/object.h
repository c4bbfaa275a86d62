/* Questions about the loaded shared objects. */
#pragma once

#include <stdbool.h>

/* Whether two addresses lie in the same executable or shared library. */
bool cfio_object_is_same(const void *first, const void *second);

/* Whether an address lies in the MPI library or in one of Open MPI's components. */
bool cfio_object_is_mpi(const void *address);

/* The shim's own definition of an exported name, whichever preload comes first. */
void *cfio_object_own_symbol(const char *name);
