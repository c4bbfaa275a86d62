/* The ranks that share a forwarded file, and the shim's own collective calls among them. */
#pragma once

#include "common/base.h"
#include "shim/pmpi/mpi_api.h"

struct cfio_team {
    int rank;
    int size;
    MPI_Comm comm; /* private; a team of one has none */
    MPI_Group group;
    int files;
    struct cfio_team *prev, *next;
};

/* Whether every process of `comm` is a client of this job. The same answer on all that are. */
bool cfio_team_is_ours(MPI_Comm comm);

/* Whether this rank can spare the communicator that cfio_team_get might make. */
bool cfio_team_is_available(MPI_Comm comm);

/* Collective over `comm`, and over the team. */
struct cfio_team *cfio_team_get(MPI_Comm comm);
void cfio_team_put(struct cfio_team *team);

/* Replaces each value by the largest that a rank has for it. No rank leaves before all enter. */
void cfio_team_max(const struct cfio_team *team, int64_t *values, int count);

static inline int64_t cfio_team_largest(const struct cfio_team *team, int64_t value)
{
    cfio_team_max(team, &value, 1);
    return value;
}

static inline void cfio_team_barrier(const struct cfio_team *team)
{
    cfio_team_largest(team, 0);
}

/* The sum of `value` over this rank and those before it. */
int64_t cfio_team_scan(const struct cfio_team *team, int64_t value);
