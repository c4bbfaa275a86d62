#include "shim/pmpi/homes.h"

#include <errno.h>
#include <stdlib.h>

struct server {
    int clients;
    int next_on_host;
    int room; /* for more clients, in the current round */
};

struct host {
    int servers;
    int unseen;  /* of those, the ones that have not been given their room */
    int filling; /* the server that takes this host's next client, or -1 */
};

struct homes {
    const struct cfio_rank *ranks;
    int count;
    struct cfio_role *roles;
    int server_count;
    struct server *servers;
    struct host *hosts;
};

/* Chains each host's servers in rank order, and gives each its share of the host's clients. */
static void make_local_room(const struct homes *homes)
{
    int most = 2 * howmany(homes->count - homes->server_count, homes->server_count);

    for (int rank = 0; rank < homes->count; rank++) {
        struct host *host = &homes->hosts[homes->ranks[rank].host];

        host->filling = -1;
        host->unseen = host->servers += homes->roles[rank].server >= 0;
    }
    for (int rank = homes->count - 1; rank >= 0; rank--) {
        const struct cfio_role *role = &homes->roles[rank];
        struct host *host = &homes->hosts[homes->ranks[rank].host];

        if (role->server < 0)
            continue;
        bool takes_odd_one = --host->unseen < role->host_clients % host->servers;
        homes->servers[role->server] = (struct server){
            .next_on_host = host->filling,
            .room = MIN(role->host_clients / host->servers + takes_odd_one, most),
        };
        host->filling = role->server;
    }
}

static void admit(const struct homes *homes, struct cfio_role *role, int server)
{
    role->home = server;
    homes->servers[server].clients++;
    homes->servers[server].room--;
}

/* Returns the number of clients that found no room on their own host. */
static int assign_local(const struct homes *homes)
{
    int homeless = 0;

    for (int rank = 0; rank < homes->count; rank++) {
        struct host *host = &homes->hosts[homes->ranks[rank].host];

        if (homes->roles[rank].client < 0)
            continue;
        while (host->filling >= 0 && homes->servers[host->filling].room == 0)
            host->filling = homes->servers[host->filling].next_on_host;
        if (host->filling >= 0)
            admit(homes, &homes->roles[rank], host->filling);
        else
            homeless++;
    }
    return homeless;
}

/* Raises the emptiest servers level by level, as water would. */
static void make_remote_room(const struct homes *homes, int homeless)
{
    for (int level = 1; homeless > 0; level++) {
        for (int index = 0; index < homes->server_count && homeless > 0; index++) {
            struct server *server = &homes->servers[index];

            if (server->clients + server->room < level) {
                server->room++;
                homeless--;
            }
        }
    }
}

static void assign_remote(const struct homes *homes)
{
    int server = 0;

    for (int rank = 0; rank < homes->count; rank++) {
        struct cfio_role *role = &homes->roles[rank];

        if (role->client < 0 || role->home >= 0)
            continue;
        while (homes->servers[server].room == 0)
            server++;
        admit(homes, role, server);
    }
}

int cfio_homes_assign(const struct cfio_rank *ranks, int count, int servers,
                      struct cfio_role *roles)
{
    struct homes homes = {
        .ranks = ranks,
        .count = count,
        .roles = roles,
        .server_count = servers,
        .servers = calloc((size_t)servers, sizeof *homes.servers),
        .hosts = calloc((size_t)count, sizeof *homes.hosts),
    };
    int result = homes.servers && homes.hosts ? 0 : -ENOMEM;

    if (result == 0) {
        make_local_room(&homes);
        make_remote_room(&homes, assign_local(&homes));
        assign_remote(&homes);
    }
    free(homes.hosts);
    free(homes.servers);
    return result;
}
