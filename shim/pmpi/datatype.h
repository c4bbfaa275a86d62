/* Flattened datatypes, kept for as long as the program keeps the type. Any thread may call. */
#pragma once

#include "shim/pmpi/flatten.h"

struct cfio_datatype {
    int64_t size;
    bool is_flat; /* or else the pattern is empty */
    bool ascends;
    MPI_Datatype element; /* as for cfio_flatten */
    struct cfio_pattern pattern;
};

/* A new reference. Null, and no error is raised, if the type is invalid or not committed. */
const struct cfio_datatype *cfio_datatype_get(MPI_Datatype type);

/* Accepts null. */
void cfio_datatype_put(const struct cfio_datatype *datatype);
