#include "shim/pmpi/placement.h"

#include "common/log.h"
#include "shim/pmpi/homes.h"

#include <errno.h>
#include <stdlib.h>

/*
 * Servers are shared out among groups of ranks (executables, or hosts) like seats among parties.
 * Each rank is a bid of its group: the last rank for a first server, the one before it for a
 * second, and so on. The bids of the groups with the most ranks per server win.
 */
struct bid {
    int rank;
    int group_ranks;
    int group_servers; /* that the group has won before this bid */
    uint32_t lot;      /* settles ties */
};

struct launch {
    const struct cfio_rank *ranks;
    int count;
    struct cfio_role *roles;
    struct bid *bids;
    int *host_ranks; /* by host, as are the next two; zero between uses */
    int *host_bids;
    uint32_t *host_lots;
};

#define CHOSEN 0 /* in a role's `server`, until the servers are numbered */

static int compare_bids(const void *left, const void *right)
{
    const struct bid *a = left, *b = right;
    bool a_is_last = a->group_servers + 1 == a->group_ranks;
    bool b_is_last = b->group_servers + 1 == b->group_ranks;
    int64_t a_need = (int64_t)a->group_ranks * b->group_servers;
    int64_t b_need = (int64_t)b->group_ranks * a->group_servers;

    if (a_is_last != b_is_last) /* It would leave the group's servers without a client. */
        return a_is_last ? 1 : -1;
    if (a_need != b_need)
        return a_need > b_need ? -1 : 1;
    if (a->group_ranks != b->group_ranks)
        return a->group_ranks > b->group_ranks ? -1 : 1;
    return (a->lot > b->lot) - (a->lot < b->lot);
}

/* Orders 0, 1, 2, ... so that any first few are evenly spaced: the bits, reversed. */
static uint32_t scatter(uint32_t number)
{
    uint32_t reversed = 0;

    for (int bit = 0; bit < 32; bit++)
        reversed = reversed << 1 | (number >> bit & 1);
    return reversed;
}

static int program_end(const struct launch *launch, int first)
{
    int end = first + 1;

    while (end < launch->count && launch->ranks[end].program == launch->ranks[first].program)
        end++;
    return end;
}

static void choose_best_bids(const struct launch *launch, int bids, int servers)
{
    qsort(launch->bids, (size_t)bids, sizeof *launch->bids, compare_bids);
    for (int i = 0; i < servers; i++)
        launch->roles[launch->bids[i].rank].server = CHOSEN;
}

/* Chooses the last ranks of each executable, in the number that the ratio gives. */
static void choose_by_ratio(const struct launch *launch, int ratio)
{
    for (int first = 0, end; first < launch->count; first = end) {
        end = program_end(launch, first);
        int64_t size = end - first;
        int servers = (int)MIN(howmany(size, (int64_t)ratio + 1), size - 1);

        for (int rank = end - servers; rank < end; rank++)
            launch->roles[rank].server = CHOSEN;
    }
}

/* Chooses the last ranks of each executable, `servers` in all. */
static int choose_by_count(const struct launch *launch, int servers)
{
    int bids = 0;

    for (int first = 0, end; first < launch->count; first = end) {
        end = program_end(launch, first);
        for (int rank = end - 1; rank > first; rank--)
            launch->bids[bids++] = (struct bid){rank, end - first, end - 1 - rank, (uint32_t)first};
    }
    if (servers > bids) {
        cfio_log(CFIO_LOG_ERROR,
                 "CFIO_SERVERS=%d is too many: each executable must keep a rank, so this launch of "
                 "%d can spare at most %d; start more ranks or lower CFIO_SERVERS",
                 servers, launch->count, bids);
        return -EINVAL;
    }
    choose_best_bids(launch, bids, servers);
    return 0;
}

/* Moves one executable's servers to the last ranks of its hosts. Its first rank stays a client. */
static void spread_program(const struct launch *launch, int first, int end)
{
    int servers = 0, bids = 0;
    uint32_t hosts = 0;

    for (int rank = end - 1; rank >= first; rank--) {
        int host = launch->ranks[rank].host;

        servers += launch->roles[rank].server == CHOSEN;
        launch->roles[rank].server = -1;
        if (launch->host_ranks[host]++ == 0)
            launch->host_lots[host] = scatter(hosts++);
    }
    for (int rank = end - 1; rank > first; rank--) {
        int host = launch->ranks[rank].host;

        launch->bids[bids++] = (struct bid){rank, launch->host_ranks[host],
                                            launch->host_bids[host]++, launch->host_lots[host]};
    }
    choose_best_bids(launch, bids, servers);
    for (int rank = first; rank < end; rank++) {
        int host = launch->ranks[rank].host;

        launch->host_ranks[host] = launch->host_bids[host] = 0;
    }
}

static int check_volunteers(const struct launch *launch, int volunteers, int wanted)
{
    if (launch->ranks[0].volunteer) {
        cfio_log(CFIO_LOG_ERROR, "rank 0 cannot be a server; put `cfio serve` after the program, "
                                 "as in: mpirun -n 96 ./model : -n 4 cfio serve");
        return -EINVAL;
    }
    if (wanted >= 0 && wanted != volunteers) {
        cfio_log(CFIO_LOG_ERROR,
                 "CFIO_SERVERS=%d, but the launch has %d of `cfio serve`; unset CFIO_SERVERS",
                 wanted, volunteers);
        return -EINVAL;
    }
    return 0;
}

static int choose_servers(const struct launch *launch, const struct cfio_settings *settings)
{
    int volunteers = 0;

    for (int rank = 0; rank < launch->count; rank++) {
        bool volunteer = launch->ranks[rank].volunteer;

        launch->roles[rank] = (struct cfio_role){-1, volunteer ? CHOSEN : -1, -1, 0};
        volunteers += volunteer;
    }
    if (volunteers)
        return check_volunteers(launch, volunteers, settings->servers);
    if (launch->count == 1)
        return 0;

    if (settings->servers < 0)
        choose_by_ratio(launch, settings->ratio);
    else if (choose_by_count(launch, settings->servers))
        return -EINVAL;
    if (settings->placement == CFIO_PLACEMENT_SPREAD)
        for (int first = 0; first < launch->count; first = program_end(launch, first))
            spread_program(launch, first, program_end(launch, first));
    return 0;
}

/* Numbers the clients and the servers in rank order. Returns the number of servers. */
static int number_roles(const struct launch *launch)
{
    int clients = 0, servers = 0;

    for (int rank = 0; rank < launch->count; rank++) {
        struct cfio_role *role = &launch->roles[rank];

        if (role->server == CHOSEN) {
            role->server = servers++;
        } else {
            role->client = clients++;
            launch->host_ranks[launch->ranks[rank].host]++;
        }
    }
    for (int rank = 0; rank < launch->count; rank++)
        launch->roles[rank].host_clients = launch->host_ranks[launch->ranks[rank].host];
    return servers;
}

int cfio_placement_decide(const struct cfio_settings *settings, const struct cfio_rank *ranks,
                          int count, struct cfio_role *roles)
{
    struct launch launch = {
        .ranks = ranks,
        .count = count,
        .roles = roles,
        .bids = calloc((size_t)count, sizeof *launch.bids),
        .host_ranks = calloc((size_t)count, sizeof *launch.host_ranks),
        .host_bids = calloc((size_t)count, sizeof *launch.host_bids),
        .host_lots = calloc((size_t)count, sizeof *launch.host_lots),
    };
    int result = -ENOMEM;

    if (launch.bids && launch.host_ranks && launch.host_bids && launch.host_lots)
        result = choose_servers(&launch, settings);
    if (result == 0)
        result = number_roles(&launch);
    if (result > 0 && cfio_homes_assign(ranks, count, result, roles))
        result = -ENOMEM;
    if (result == -ENOMEM)
        cfio_log(CFIO_LOG_ERROR, "no memory to place the servers among %d ranks", count);
    free(launch.host_lots);
    free(launch.host_bids);
    free(launch.host_ranks);
    free(launch.bids);
    return result;
}
