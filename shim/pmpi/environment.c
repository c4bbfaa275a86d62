#include "shim/pmpi/environment.h"

#include "common/job.h"
#include "common/log.h"
#include "shim/pmpi/world.h"

#include <stdio.h>
#include <stdlib.h>

static _Atomic bool has_session;

bool cfio_environment_has_session(void)
{
    return has_session;
}

/* The number that a key holds, or zero. */
static long read_number(MPI_Info info, const char *key)
{
    char value[MPI_MAX_INFO_VAL + 1];
    int found;

    CFIO_MPI(PMPI_Info_get, info, key, MPI_MAX_INFO_VAL, value, &found);
    return found ? strtol(value, NULL, 10) : 0;
}

/* Sets a key to a list of numbers, unless they do not fit. */
static void write_numbers(MPI_Info info, const char *key, const int *numbers, int count)
{
    char value[MPI_MAX_INFO_VAL] = "";
    size_t used = 0;

    for (int i = 0; i < count && used < sizeof value; i++)
        used += (size_t)snprintf(value + used, sizeof value - used, i ? " %d" : "%d", numbers[i]);
    if (used < sizeof value)
        CFIO_MPI(PMPI_Info_set, info, key, value);
}

static void hide_servers(MPI_Info info, const char *key)
{
    if (read_number(info, key) == cfio_job.clients + cfio_job.servers)
        write_numbers(info, key, &cfio_job.clients, 1);
}

/* Open MPI also lists the size and the first rank of each executable. */
static void recount_programs(int programs)
{
    int *sizes = calloc(2 * (size_t)programs, sizeof *sizes);
    int *own, known;

    if (!sizes)
        cfio_fatal("no memory for a table of %d executables", programs);
    CFIO_MPI(PMPI_Comm_get_attr, MPI_COMM_WORLD, MPI_APPNUM, &own, &known);
    sizes[known && *own > 0 && *own < programs ? *own : 0] = 1;
    CFIO_MPI_COLLECTIVE(PMPI_Iallreduce, MPI_IN_PLACE, sizes, programs, MPI_INT, MPI_SUM,
                        cfio_world.inner);

    int *firsts = sizes + programs;
    while (sizes[programs - 1] == 0) /* `cfio serve` */
        programs--;
    for (int i = 1; i < programs; i++)
        firsts[i] = firsts[i - 1] + sizes[i - 1];
    write_numbers(MPI_INFO_ENV, "ompi_num_apps", &programs, 1);
    write_numbers(MPI_INFO_ENV, "ompi_np", sizes, programs);
    write_numbers(MPI_INFO_ENV, "ompi_first_rank", firsts, programs);
    free(sizes);
}

void cfio_environment_start(void)
{
    int programs = (int)read_number(MPI_INFO_ENV, "ompi_num_apps");

    hide_servers(MPI_INFO_ENV, "maxprocs");
    hide_servers(MPI_INFO_ENV, "soft");
    if (programs > 0)
        recount_programs(programs);
}

#if MPI_VERSION >= 4

CFIO_EXPORT int PMPI_Session_init(MPI_Info info, MPI_Errhandler handler, MPI_Session *session)
{
    has_session = true;
    return CFIO_REAL(PMPI_Session_init)(info, handler, session);
}

/*
 * A library may open a session inside a program that has called MPI_Init. Failure shows in the
 * handle, since MPICH returns MPI_SUCCESS once the program's own error handler has run.
 */
CFIO_EXPORT int PMPI_Group_from_session_pset(MPI_Session session, const char *name,
                                             MPI_Group *group)
{
    MPI_Group whole = MPI_GROUP_NULL, clients;

    if (!cfio_world_is_carved() || !group)
        return CFIO_REAL(PMPI_Group_from_session_pset)(session, name, group);

    int error = CFIO_REAL(PMPI_Group_from_session_pset)(session, name, &whole);
    *group = whole;
    if (whole != MPI_GROUP_NULL) {
        CFIO_MPI(PMPI_Comm_group, cfio_world.inner, &clients);
        CFIO_MPI(PMPI_Group_intersection, whole, clients, group);
        CFIO_MPI(PMPI_Group_free, &clients);
        CFIO_MPI(PMPI_Group_free, &whole);
    }
    return error;
}

CFIO_EXPORT int PMPI_Session_get_pset_info(MPI_Session session, const char *name, MPI_Info *info)
{
    if (!cfio_world_is_carved() || !info)
        return CFIO_REAL(PMPI_Session_get_pset_info)(session, name, info);

    *info = MPI_INFO_NULL;
    int error = CFIO_REAL(PMPI_Session_get_pset_info)(session, name, info);
    if (*info != MPI_INFO_NULL)
        hide_servers(*info, "mpi_size");
    return error;
}

#endif
