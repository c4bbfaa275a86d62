/* One read or write, in any of MPI-IO's forms. */
#pragma once

#include "shim/pmpi/file.h"
#include "shim/pmpi/file_source.h"

enum cfio_access_form {
    CFIO_ACCESS_WRITE = 1,
    CFIO_ACCESS_COLLECTIVE = 2,
    CFIO_ACCESS_NONBLOCKING = 4,
    CFIO_ACCESS_SPLIT = 8,
    CFIO_ACCESS_EXPLICIT = 16, /* at `offset`; with neither of these, at the individual pointer */
    CFIO_ACCESS_SHARED = 32,
};

struct cfio_access {
    /* The call's arguments. */
    unsigned form;
    MPI_File handle;
    MPI_Offset offset;
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;
    MPI_Status *status;
    MPI_Request *request;

    /* How it goes. */
    struct cfio_file *file;
    const struct cfio_datatype *datatype;
    int64_t bytes; /* asked for, or negative if the arguments are wrong; in the end, transferred */
    int64_t begin_ns;
    int error;   /* that the real library has raised */
    int failure; /* of the stream */
};

/*
 * Makes the call and returns false; or prepares for the real library to make the very same call,
 * and returns true. The caller then puts that call's result in `error`.
 */
bool cfio_access_begin(struct cfio_access *access);

/* Follows in either case, and gives the result for the program. */
int cfio_access_end(struct cfio_access *access);

/* Ends a split collective call that cfio_access_begin made itself. */
int cfio_access_end_split(struct cfio_file *file, MPI_Status *status);

/*
 * A library above MPI-IO can be asked to write only the last value of a slab, so that it makes its
 * checks and its collective calls but never touches the data. That write is then replaced here.
 */
struct cfio_stand_in {
    int64_t offset, bytes; /* of the write to replace */
    int64_t origin;
    const struct cfio_pattern *slab;
    struct cfio_source *source;
    bool is_done;
};

extern CFIO_THREAD_LOCAL struct cfio_stand_in *cfio_stand_in;

/* Forwards the slab. Returns the stream's failure. */
int cfio_stand_in_write(struct cfio_stand_in *stand_in, struct cfio_file *file);
