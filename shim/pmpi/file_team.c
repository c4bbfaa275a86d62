/*
 * The real library already spends a communicator on each open file, and MPICH has only 2,048. So
 * files that are open on the same ranks share ours. That is safe because blocking collective calls
 * come in the same order on every rank, unless several threads make them at once.
 */
#include "shim/pmpi/file_team.h"

#include "common/log.h"
#include "shim/pmpi/world.h"

#include <stdlib.h>
#include <utlist.h>

#define MAX_TEAMS 512

static struct cfio_team alone = {.size = 1};
static struct cfio_team *shared_teams; /* empty under MPI_THREAD_MULTIPLE, so it needs no lock */
static atomic_int team_count;

static bool may_share(void)
{
    int level;

    CFIO_MPI(PMPI_Query_thread, &level);
    return level != MPI_THREAD_MULTIPLE;
}

static int size_of(MPI_Comm comm)
{
    int size;

    CFIO_MPI(PMPI_Comm_size, comm, &size);
    return size;
}

bool cfio_team_is_ours(MPI_Comm comm)
{
    MPI_Group group, clients, others;
    int relation, other_count;

    if (size_of(comm) == 1)
        return true;
    /* Spares the usual case a difference of groups, which can take quadratic time. */
    CFIO_MPI(PMPI_Comm_compare, comm, cfio_world.inner, &relation);
    if (relation != MPI_UNEQUAL)
        return true;
    CFIO_MPI(PMPI_Comm_group, comm, &group);
    CFIO_MPI(PMPI_Comm_group, cfio_world.inner, &clients);
    CFIO_MPI(PMPI_Group_difference, group, clients, &others);
    CFIO_MPI(PMPI_Group_size, others, &other_count);
    if (other_count > 0)
        CFIO_MPI(PMPI_Group_free, &others);
    CFIO_MPI(PMPI_Group_free, &clients);
    CFIO_MPI(PMPI_Group_free, &group);
    return other_count == 0;
}

bool cfio_team_is_available(MPI_Comm comm)
{
    return team_count < MAX_TEAMS || size_of(comm) == 1;
}

static struct cfio_team *find_shared(MPI_Group group)
{
    struct cfio_team *team;
    int relation;

    DL_FOREACH (shared_teams, team) {
        CFIO_MPI(PMPI_Group_compare, group, team->group, &relation);
        if (relation == MPI_IDENT)
            return team;
    }
    return NULL;
}

/* Unlike MPI_Comm_dup, MPI_Comm_create runs none of the program's attribute callbacks. */
static struct cfio_team *make_team(MPI_Comm comm, MPI_Group group)
{
    struct cfio_team *team = calloc(1, sizeof *team);

    if (!team)
        cfio_fatal("out of memory while opening a file");
    team->group = group;
    team->size = size_of(comm);
    CFIO_MPI(PMPI_Comm_rank, comm, &team->rank);
    CFIO_MPI(PMPI_Comm_create, comm, group, &team->comm);
    CFIO_MPI(PMPI_Comm_set_errhandler, team->comm, MPI_ERRORS_RETURN);
    team_count++;
    if (may_share())
        DL_APPEND(shared_teams, team);
    return team;
}

struct cfio_team *cfio_team_get(MPI_Comm comm)
{
    MPI_Group group;

    if (size_of(comm) == 1)
        return &alone;
    CFIO_MPI(PMPI_Comm_group, comm, &group);
    struct cfio_team *team = find_shared(group);

    if (team)
        CFIO_MPI(PMPI_Group_free, &group);
    else
        team = make_team(comm, group);
    team->files++;
    return team;
}

void cfio_team_put(struct cfio_team *team)
{
    if (team == &alone || --team->files > 0)
        return;
    if (may_share())
        DL_DELETE(shared_teams, team);
    team_count--;
    CFIO_MPI(PMPI_Comm_free, &team->comm);
    CFIO_MPI(PMPI_Group_free, &team->group);
    free(team);
}

void cfio_team_max(const struct cfio_team *team, int64_t *values, int count)
{
    if (team->size > 1)
        CFIO_MPI(PMPI_Allreduce, MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX, team->comm);
}

int64_t cfio_team_scan(const struct cfio_team *team, int64_t value)
{
    if (team->size > 1)
        CFIO_MPI(PMPI_Scan, MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, team->comm);
    return value;
}
