/* Reads the hints that a program gives for a file. MPI_INFO_NULL has none. */
#pragma once

#include "shim/pmpi/mpi_api.h"

#include <stdbool.h>

#define CFIO_HINT_BYTES 24

/* Whether the hint is there. A longer value is cut short. */
bool cfio_hint_text(MPI_Info info, const char *key, char value[CFIO_HINT_BYTES]);

/* A positive number, or zero for a hint that is absent or anything else. */
int cfio_hint_number(MPI_Info info, const char *key);
