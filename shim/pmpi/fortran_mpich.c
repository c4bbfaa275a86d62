/*
 * MPICH's Fortran and C++ layers reach attributes and callbacks through a few exported functions
 * that have no profiling names. Their arguments have been the same from MPICH 3.3 to 5.0.
 */
#include "shim/pmpi/keyvals.h"

#ifndef OPEN_MPI

#include "common/log.h"

#include <stdlib.h>

typedef int copy_proxy(cfio_callback *copy, int handle, int key, void *extra, int type, void *value,
                       void **copied, int *flag);
typedef int delete_proxy(cfio_callback *delete, int handle, int key, int type, void *value,
                         void *extra);

CFIO_EXPORT int MPII_Comm_get_attr(MPI_Comm comm, int key, void *value, int *flag, int type);
CFIO_EXPORT int MPII_Comm_set_attr(MPI_Comm comm, int key, void *value, int type);
CFIO_EXPORT void MPII_Keyval_set_proxy(int key, copy_proxy *copy, delete_proxy *delete);

int MPII_Comm_get_attr(MPI_Comm comm, int key, void *value, int *flag, int type)
{
    return CFIO_REAL(MPII_Comm_get_attr)(cfio_world_map(comm), key, value, flag, type);
}

int MPII_Comm_set_attr(MPI_Comm comm, int key, void *value, int type)
{
    int error = CFIO_REAL(MPII_Comm_set_attr)(cfio_world_map(comm), key, value, type);

    if (error == MPI_SUCCESS)
        cfio_keyval_was_set(comm, key);
    return error;
}

static int copy_by_proxy(cfio_callback *ours, int comm, int key, void *extra, int type, void *value,
                         void **copied, int *flag)
{
    struct cfio_keyval keyval = cfio_keyval_get(key);
    copy_proxy *proxy = (copy_proxy *)keyval.copy_proxy;

    (void)ours;
    return proxy(keyval.copy, cfio_world_unmap(comm), key, extra, type, value, copied, flag);
}

static int delete_by_proxy(cfio_callback *ours, int comm, int key, int type, void *value,
                           void *extra)
{
    struct cfio_keyval keyval = cfio_keyval_get(key);
    delete_proxy *proxy = (delete_proxy *)keyval.delete_proxy;

    (void)ours;
    return proxy(keyval.delete, cfio_world_unmap(comm), key, type, value, extra);
}

/* Those layers create a key through the C function, and then say how to call its callbacks. */
void MPII_Keyval_set_proxy(int key, copy_proxy *copy, delete_proxy *delete)
{
    struct cfio_keyval keyval = cfio_keyval_get(key);

    if (keyval.copy || keyval.delete) {
        keyval.copy_proxy = (cfio_callback *)copy;
        keyval.delete_proxy = (cfio_callback *)delete;
        cfio_keyval_put(key, keyval);
        copy = copy_by_proxy;
        delete = delete_by_proxy;
    }
    CFIO_REAL(MPII_Keyval_set_proxy)(key, copy, delete);
}

#if MPICH_NUMVERSION >= 40300000

/* Since 4.3, Fortran's error handlers are closures. Before, they went through the C function. */
struct closure {
    MPIX_Comm_errhandler_function_x *handler;
    MPIX_Destructor_function *destructor;
    void *state;
};

static void call_closure(MPI_Comm comm, int code, void *state)
{
    const struct closure *closure = state;

    closure->handler(cfio_world_unmap(comm), code, closure->state);
}

static void free_closure(void *state)
{
    struct closure *closure = state;

    if (closure->destructor)
        closure->destructor(closure->state);
    free(closure);
}

CFIO_EXPORT int PMPIX_Comm_create_errhandler_x(MPIX_Comm_errhandler_function_x *function,
                                               MPIX_Destructor_function *destructor, void *state,
                                               MPI_Errhandler *handler)
{
    struct closure *closure = malloc(sizeof *closure);

    if (!closure)
        cfio_fatal("no memory for an error handler");
    *closure = (struct closure){function, destructor, state};
    int error = CFIO_REAL(PMPIX_Comm_create_errhandler_x)(function ? call_closure : NULL,
                                                          free_closure, closure, handler);
    if (error != MPI_SUCCESS)
        free(closure);
    return error;
}

#endif
#endif
