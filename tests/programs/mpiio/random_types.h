/* Random datatypes, and their layout as MPI_Pack sees it. */
#pragma once

#include "tests/programs/mpiio/harness.h"

struct random_type {
    MPI_Datatype handle; /* committed */
    int size;
    MPI_Aint extent, low, high; /* the last two bound the data */
    int *offsets;               /* of each byte, in the order of packing */
};

/*
 * Nests constructors of every kind over `leaf`, or over any predefined types if that is
 * MPI_DATATYPE_NULL. With `for_view` the type is not empty, and ascends from zero even if repeated.
 */
struct random_type make_random_type(MPI_Datatype leaf, bool for_view);
void free_random_type(struct random_type *type);
