/*
 * The calls that make, set, get and invoke error handlers. See abort.h and relays.h for why.
 * Under MPICH, a call that has failed returns MPI_SUCCESS if the program's own handler ran.
 */
#include "shim/pmpi/abort.h"
#include "shim/pmpi/relays.h"
#include "shim/pmpi/world.h"

static MPI_Comm_errhandler_function *relayed(MPI_Comm_errhandler_function *handler)
{
    return (MPI_Comm_errhandler_function *)cfio_relay_for((cfio_callback *)handler, CFIO_RELAY_C);
}

static int hidden(int error, MPI_Errhandler *handler)
{
    if (error == MPI_SUCCESS && handler)
        cfio_abort_hide(handler);
    return error;
}

static int set_on_comm(__typeof__(PMPI_Comm_set_errhandler) *real, MPI_Comm comm,
                       MPI_Errhandler handler)
{
    MPI_Comm inner = cfio_world_map(comm), outer = cfio_world_unmap(inner);
    int error = real(inner, cfio_abort_stand_in(handler, CFIO_HANDLED_COMM));

    /* Errors that have no communicator are raised on the real world. */
    if (outer != inner)
        cfio_abort_copy_handler(inner, outer);
    return error;
}

CFIO_EXPORT int PMPI_Comm_create_errhandler(MPI_Comm_errhandler_function *function,
                                            MPI_Errhandler *handler)
{
    return CFIO_REAL(PMPI_Comm_create_errhandler)(relayed(function), handler);
}

CFIO_EXPORT int PMPI_Errhandler_create(MPI_Comm_errhandler_function *function,
                                       MPI_Errhandler *handler)
{
    return CFIO_REAL(PMPI_Errhandler_create)(relayed(function), handler);
}

CFIO_EXPORT int PMPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler)
{
    return set_on_comm(CFIO_REAL(PMPI_Comm_set_errhandler), comm, handler);
}

CFIO_EXPORT int PMPI_Errhandler_set(MPI_Comm comm, MPI_Errhandler handler)
{
    return set_on_comm(CFIO_REAL(PMPI_Errhandler_set), comm, handler);
}

CFIO_EXPORT int PMPI_Win_set_errhandler(MPI_Win win, MPI_Errhandler handler)
{
    return CFIO_REAL(PMPI_Win_set_errhandler)(win, cfio_abort_stand_in(handler, CFIO_HANDLED_WIN));
}

CFIO_EXPORT int PMPI_File_set_errhandler(MPI_File file, MPI_Errhandler handler)
{
    handler = cfio_abort_stand_in(handler, CFIO_HANDLED_FILE);
    return CFIO_REAL(PMPI_File_set_errhandler)(file, handler);
}

CFIO_EXPORT int PMPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *handler)
{
    return hidden(CFIO_REAL(PMPI_Comm_get_errhandler)(cfio_world_map(comm), handler), handler);
}

CFIO_EXPORT int PMPI_Errhandler_get(MPI_Comm comm, MPI_Errhandler *handler)
{
    return hidden(CFIO_REAL(PMPI_Errhandler_get)(cfio_world_map(comm), handler), handler);
}

CFIO_EXPORT int PMPI_Win_get_errhandler(MPI_Win win, MPI_Errhandler *handler)
{
    return hidden(CFIO_REAL(PMPI_Win_get_errhandler)(win, handler), handler);
}

CFIO_EXPORT int PMPI_File_get_errhandler(MPI_File file, MPI_Errhandler *handler)
{
    return hidden(CFIO_REAL(PMPI_File_get_errhandler)(file, handler), handler);
}

/* On an object whose handler was never set, MPICH aborts here without asking the world's. */
CFIO_EXPORT int PMPI_Comm_call_errhandler(MPI_Comm comm, int errorcode)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    int error = CFIO_REAL(PMPI_Comm_get_errhandler)(cfio_world_map(comm), &handler);

    if (handler == MPI_ERRHANDLER_NULL)
        return error;
    cfio_abort_if_fatal(handler, errorcode);
    return CFIO_REAL(PMPI_Comm_call_errhandler)(cfio_world_map(comm), errorcode);
}

CFIO_EXPORT int PMPI_Win_call_errhandler(MPI_Win win, int errorcode)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    int error = CFIO_REAL(PMPI_Win_get_errhandler)(win, &handler);

    if (handler == MPI_ERRHANDLER_NULL)
        return error;
    cfio_abort_if_fatal(handler, errorcode);
    return CFIO_REAL(PMPI_Win_call_errhandler)(win, errorcode);
}

/* Windows start with a fatal handler, whatever their communicator has. */
static int adopted(int error, const MPI_Win *win)
{
    if (error == MPI_SUCCESS)
        cfio_abort_adopt_window(*win);
    return error;
}

CFIO_EXPORT int PMPI_Win_create(void *base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm,
                                MPI_Win *win)
{
    comm = cfio_world_map(comm);
    return adopted(CFIO_REAL(PMPI_Win_create)(base, size, unit, info, comm, win), win);
}

CFIO_EXPORT int PMPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base,
                                  MPI_Win *win)
{
    comm = cfio_world_map(comm);
    return adopted(CFIO_REAL(PMPI_Win_allocate)(size, unit, info, comm, base, win), win);
}

CFIO_EXPORT int PMPI_Win_allocate_shared(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm,
                                         void *base, MPI_Win *win)
{
    comm = cfio_world_map(comm);
    return adopted(CFIO_REAL(PMPI_Win_allocate_shared)(size, unit, info, comm, base, win), win);
}

CFIO_EXPORT int PMPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *win)
{
    return adopted(CFIO_REAL(PMPI_Win_create_dynamic)(info, cfio_world_map(comm), win), win);
}

#if MPI_VERSION >= 4

CFIO_EXPORT int PMPI_Comm_create_from_group(MPI_Group group, const char *tag, MPI_Info info,
                                            MPI_Errhandler handler, MPI_Comm *comm)
{
    handler = cfio_abort_stand_in(handler, CFIO_HANDLED_COMM);
    return CFIO_REAL(PMPI_Comm_create_from_group)(group, tag, info, handler, comm);
}

CFIO_EXPORT int PMPI_Intercomm_create_from_groups(MPI_Group local, int local_leader,
                                                  MPI_Group remote, int remote_leader,
                                                  const char *tag, MPI_Info info,
                                                  MPI_Errhandler handler, MPI_Comm *comm)
{
    handler = cfio_abort_stand_in(handler, CFIO_HANDLED_COMM);
    return CFIO_REAL(PMPI_Intercomm_create_from_groups)(local, local_leader, remote, remote_leader,
                                                        tag, info, handler, comm);
}

#endif
