/*
 * Open MPI's Fortran layer handles attributes and callbacks without calling any C function of the
 * standard, so these few calls are wrapped under their Fortran names.
 */
#include "shim/pmpi/keyvals.h"

#ifdef OPEN_MPI

#include "shim/pmpi/attributes.h"
#include "shim/pmpi/relays.h"

typedef void copy_callback(MPI_Fint *comm, MPI_Fint *key, void *extra, void *value, void *copied,
                           void *flag, MPI_Fint *error);
typedef void delete_callback(MPI_Fint *comm, MPI_Fint *key, void *value, void *extra,
                             MPI_Fint *error);

static void copy_attribute(const MPI_Fint *comm, MPI_Fint *key, void *extra, void *value,
                           void *copied, void *flag, MPI_Fint *error)
{
    MPI_Fint seen = cfio_world_unmap_fortran(*comm);

    ((copy_callback *)cfio_keyval_get(*key).copy)(&seen, key, extra, value, copied, flag, error);
}

static void delete_attribute(const MPI_Fint *comm, MPI_Fint *key, void *value, void *extra,
                             MPI_Fint *error)
{
    MPI_Fint seen = cfio_world_unmap_fortran(*comm);

    ((delete_callback *)cfio_keyval_get(*key).delete)(&seen, key, value, extra, error);
    *error = cfio_keyval_delete_result(*error);
}

/*
 * Each function below serves several names, and gets the next definition of the name that was
 * called. That may be a profiler's, which comes back under another name, so each is idempotent.
 */

#define CREATE_KEYVAL_PARAMETERS                                                                   \
    cfio_callback *copy, cfio_callback *delete, MPI_Fint *key, void *extra, MPI_Fint *error
#define CREATE_KEYVAL_ARGUMENTS copy, delete, key, extra, error

static void create_keyval(void (*next)(CREATE_KEYVAL_PARAMETERS), CREATE_KEYVAL_PARAMETERS)
{
    if (!cfio_world_is_carved() || copy == (cfio_callback *)copy_attribute) {
        next(copy, delete, key, extra, error);
        return;
    }
    next((cfio_callback *)copy_attribute, (cfio_callback *)delete_attribute, key, extra, error);
    if (*error == MPI_SUCCESS)
        cfio_keyval_put(*key, (struct cfio_keyval){.copy = copy, .delete = delete});
}

#define GET_PARAMETERS const MPI_Fint *comm, MPI_Fint *key, void *value, void *flag, MPI_Fint *error
#define GET_ARGUMENTS  comm, key, value, flag, error

static void get_attribute(void (*next)(GET_PARAMETERS), GET_PARAMETERS)
{
    MPI_Fint holder = *comm;

    if (cfio_world_is_carved())
        holder =
            CFIO_REAL(PMPI_Comm_c2f)(cfio_attribute_holder(CFIO_REAL(PMPI_Comm_f2c)(*comm), *key));
    next(&holder, key, value, flag, error);
}

#define SET_PARAMETERS const MPI_Fint *comm, MPI_Fint *key, void *value, MPI_Fint *error
#define SET_ARGUMENTS  comm, key, value, error

static void set_attribute(void (*next)(SET_PARAMETERS), SET_PARAMETERS)
{
    if (!cfio_world_is_carved()) {
        next(comm, key, value, error);
        return;
    }
    MPI_Comm holder = cfio_world_map(CFIO_REAL(PMPI_Comm_f2c)(*comm));
    MPI_Fint handle = CFIO_REAL(PMPI_Comm_c2f)(holder);

    next(&handle, key, value, error);
    if (*error == MPI_SUCCESS)
        cfio_keyval_was_set(holder, *key);
}

#define CREATE_HANDLER_PARAMETERS cfio_callback *function, MPI_Fint *handler, MPI_Fint *error
#define CREATE_HANDLER_ARGUMENTS  function, handler, error

static void create_handler(void (*next)(CREATE_HANDLER_PARAMETERS), CREATE_HANDLER_PARAMETERS)
{
    next(cfio_relay_for(function, CFIO_RELAY_FORTRAN), handler, error);
}

#define DEFINE_NAME(name, function, SHAPE)                                                         \
    CFIO_EXPORT void name(SHAPE##_PARAMETERS);                                                     \
    void name(SHAPE##_PARAMETERS)                                                                  \
    {                                                                                              \
        function(CFIO_REAL(name), SHAPE##_ARGUMENTS);                                              \
    }

/* The compilers' three spellings of both names, and the function that mpi_f08 calls. */
#define DEFINE_NAMES(stem, function, SHAPE)                                                        \
    DEFINE_NAME(mpi_##stem, function, SHAPE)                                                       \
    DEFINE_NAME(mpi_##stem##_, function, SHAPE)                                                    \
    DEFINE_NAME(mpi_##stem##__, function, SHAPE)                                                   \
    DEFINE_NAME(pmpi_##stem, function, SHAPE)                                                      \
    DEFINE_NAME(pmpi_##stem##_, function, SHAPE)                                                   \
    DEFINE_NAME(pmpi_##stem##__, function, SHAPE)                                                  \
    DEFINE_NAME(ompi_##stem##_f, function, SHAPE)

DEFINE_NAMES(comm_create_keyval, create_keyval, CREATE_KEYVAL)
DEFINE_NAMES(keyval_create, create_keyval, CREATE_KEYVAL)
DEFINE_NAMES(comm_get_attr, get_attribute, GET)
DEFINE_NAMES(attr_get, get_attribute, GET)
DEFINE_NAMES(comm_set_attr, set_attribute, SET)
DEFINE_NAMES(attr_put, set_attribute, SET)
DEFINE_NAMES(comm_create_errhandler, create_handler, CREATE_HANDLER)
DEFINE_NAMES(errhandler_create, create_handler, CREATE_HANDLER)

#endif
