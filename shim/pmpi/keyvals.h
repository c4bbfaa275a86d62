/*
 * The program's communicator keys. MPI calls our callbacks in place of the program's, and ours
 * pass MPI_COMM_WORLD on in place of the clients' communicator.
 */
#pragma once

#include "shim/pmpi/world.h"

struct cfio_keyval {
    cfio_callback *copy;
    cfio_callback *delete;
    cfio_callback *copy_proxy; /* MPICH's adapters from C to the language of the two above */
    cfio_callback *delete_proxy;
};

/* Notes the callbacks of a key. MPI reuses the numbers of freed keys, which bounds the table. */
void cfio_keyval_put(int key, struct cfio_keyval keyval);

/* All null for a key that we do not know. */
struct cfio_keyval cfio_keyval_get(int key);

/* Follow the attributes of MPI_COMM_SELF and of the world, for cfio_keyval_finalize. */
void cfio_keyval_was_set(MPI_Comm comm, int key);
void cfio_keyval_was_deleted(MPI_Comm comm, int key);

/* What a delete callback's result counts as. */
int cfio_keyval_delete_result(int error);

/*
 * Deletes the program's attributes of MPI_COMM_SELF and then of its world, newest first, as
 * MPI_Finalize would. Libraries close their files in these callbacks, so they have to run while
 * the world and the servers are still there.
 */
int cfio_keyval_finalize(void);

/* Open MPI 5 leaves the world's attributes alone. */
#if defined OMPI_MAJOR_VERSION && OMPI_MAJOR_VERSION >= 5
#define CFIO_FINALIZE_CLEARS_WORLD 0
#else
#define CFIO_FINALIZE_CLEARS_WORLD 1
#endif
