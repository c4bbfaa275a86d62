#include "shim/pmpi/attributes.h"

#include "shim/pmpi/keyvals.h"
#include "shim/pmpi/world.h"

/* Marks the program's world and its dups, which would have inherited the predefined attributes. */
static int heir_key;

static int inherit(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *flag)
{
    (void)comm, (void)key, (void)extra;
    *(void **)copy = value;
    *flag = 1;
    return MPI_SUCCESS;
}

static int forget(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    return MPI_SUCCESS;
}

void cfio_attributes_start(void)
{
    if (!CFIO_IS_OPEN_MPI) /* MPICH answers for the predefined keys on any communicator. */
        return;
    CFIO_MPI(PMPI_Comm_create_keyval, inherit, forget, &heir_key, NULL);
    CFIO_MPI(PMPI_Comm_set_attr, cfio_world.inner, heir_key, NULL);
}

static bool is_inherited(int key)
{
    return key == MPI_TAG_UB || key == MPI_HOST || key == MPI_IO || key == MPI_WTIME_IS_GLOBAL ||
           key == MPI_APPNUM || key == MPI_UNIVERSE_SIZE;
}

static bool is_heir(MPI_Comm comm)
{
    void *value;
    int found = 0;

    if (comm && comm != MPI_COMM_NULL)
        CFIO_REAL(PMPI_Comm_get_attr)(comm, heir_key, &value, &found);
    return found;
}

MPI_Comm cfio_attribute_holder(MPI_Comm comm, int key)
{
    comm = cfio_world_map(comm);
    if (!CFIO_IS_OPEN_MPI || !cfio_world_is_carved())
        return comm;
    if (key == MPI_LASTUSEDCODE)
        return cfio_world_unmap(comm);
    return is_inherited(key) && is_heir(comm) ? cfio_world.outer : comm;
}

static int copy_attribute(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *flag)
{
    MPI_Comm_copy_attr_function *program = (__typeof__(program))cfio_keyval_get(key).copy;

    return program(cfio_world_unmap(comm), key, extra, value, copy, flag);
}

static int delete_attribute(MPI_Comm comm, int key, void *value, void *extra)
{
    MPI_Comm_delete_attr_function *program = (__typeof__(program))cfio_keyval_get(key).delete;

    return cfio_keyval_delete_result(program(cfio_world_unmap(comm), key, value, extra));
}

/* The deprecated MPI 1 names below have the same types as their successors. */
static int create_keyval(__typeof__(PMPI_Comm_create_keyval) *real,
                         MPI_Comm_copy_attr_function *copy, MPI_Comm_delete_attr_function *delete,
                         int *key, void *extra)
{
    if (!cfio_world_is_carved() || !key)
        return real(copy, delete, key, extra);

    int error = real(copy ? copy_attribute : NULL, delete ? delete_attribute : NULL, key, extra);
    if (error == MPI_SUCCESS)
        cfio_keyval_put(*key, (struct cfio_keyval){.copy = (cfio_callback *)copy,
                                                   .delete = (cfio_callback *)delete});
    return error;
}

static int set_attribute(__typeof__(PMPI_Comm_set_attr) *real, MPI_Comm comm, int key, void *value)
{
    int error = real(cfio_world_map(comm), key, value);

    if (error == MPI_SUCCESS)
        cfio_keyval_was_set(comm, key);
    return error;
}

static int remove_attribute(__typeof__(PMPI_Comm_delete_attr) *real, MPI_Comm comm, int key)
{
    int error = real(cfio_world_map(comm), key);

    if (error == MPI_SUCCESS)
        cfio_keyval_was_deleted(comm, key);
    return error;
}

CFIO_EXPORT int PMPI_Comm_create_keyval(MPI_Comm_copy_attr_function *copy,
                                        MPI_Comm_delete_attr_function *delete, int *key,
                                        void *extra)
{
    return create_keyval(CFIO_REAL(PMPI_Comm_create_keyval), copy, delete, key, extra);
}

CFIO_EXPORT int PMPI_Keyval_create(MPI_Copy_function *copy, MPI_Delete_function *delete, int *key,
                                   void *extra)
{
    return create_keyval(CFIO_REAL(PMPI_Keyval_create), copy, delete, key, extra);
}

CFIO_EXPORT int PMPI_Comm_get_attr(MPI_Comm comm, int key, void *value, int *flag)
{
    return CFIO_REAL(PMPI_Comm_get_attr)(cfio_attribute_holder(comm, key), key, value, flag);
}

CFIO_EXPORT int PMPI_Attr_get(MPI_Comm comm, int key, void *value, int *flag)
{
    return CFIO_REAL(PMPI_Attr_get)(cfio_attribute_holder(comm, key), key, value, flag);
}

CFIO_EXPORT int PMPI_Comm_set_attr(MPI_Comm comm, int key, void *value)
{
    return set_attribute(CFIO_REAL(PMPI_Comm_set_attr), comm, key, value);
}

CFIO_EXPORT int PMPI_Attr_put(MPI_Comm comm, int key, void *value)
{
    return set_attribute(CFIO_REAL(PMPI_Attr_put), comm, key, value);
}

CFIO_EXPORT int PMPI_Comm_delete_attr(MPI_Comm comm, int key)
{
    return remove_attribute(CFIO_REAL(PMPI_Comm_delete_attr), comm, key);
}

CFIO_EXPORT int PMPI_Attr_delete(MPI_Comm comm, int key)
{
    return remove_attribute(CFIO_REAL(PMPI_Attr_delete), comm, key);
}
