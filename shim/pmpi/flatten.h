/* Turns an MPI datatype into strided runs. */
#pragma once

#include "common/runs.h"
#include "shim/pmpi/mpi_api.h"

/*
 * Builds the pattern of a valid datatype. `element` becomes the predefined type of all its values,
 * or MPI_DATATYPE_NULL if there is not exactly one. Returns -ENOTSUP for an unknown constructor,
 * or an error of cfio_pattern_add, and then leaves the pattern zeroed.
 */
int cfio_flatten(MPI_Datatype type, struct cfio_pattern *pattern, MPI_Datatype *element);

/* Whether a datatype is one of those that are never freed. */
bool cfio_flatten_is_predefined(MPI_Datatype type);
