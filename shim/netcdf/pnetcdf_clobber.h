/*
 * ncmpi_create gets rid of an old file with unlink or truncate, where the libc guard would make
 * the client wait for all earlier commits. Where the result is the same, that call is skipped, and
 * the file's owners empty it instead, in their own time.
 */
#pragma once

#include "shim/pmpi/mpi_api.h"

#include <stdbool.h>

/* Before the real create, with its path and hints. */
void cfio_clobber_begin(const char *name, MPI_Info info);

/* After it, collectively. False, on all ranks, if the new dataset still has the old contents. */
bool cfio_clobber_end(MPI_Comm comm, bool is_created);
