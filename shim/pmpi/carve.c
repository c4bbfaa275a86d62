#include "shim/pmpi/carve.h"

#include "common/job.h"
#include "common/log.h"
#include "server/server.h"
#include "shim/client.h"
#include "shim/pmpi/environment.h"
#include "shim/pmpi/host_pool.h"
#include "shim/pmpi/placement.h"
#include "shim/pmpi/report.h"
#include "shim/pmpi/world.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* What rank 0 decides for everybody. */
struct decision {
    int servers; /* negative: the job cannot start */
    int hosts;
    uint64_t nonce;
    unsigned char secret[sizeof((struct cfio_link_config *)0)->secret];
};

struct carve {
    int rank;
    int size;
    MPI_Comm host; /* the ranks that share memory with this one */
    struct cfio_rank self;
    struct cfio_role role;
    struct decision decision;
};

/* Every rank calls this, once the cause has been printed. Unlike an abort, it adds no noise. */
static _Noreturn void stop_job(void)
{
    CFIO_REAL(PMPI_Finalize)();
    exit(EXIT_FAILURE);
}

static bool on_any_rank(bool fact)
{
    int any = fact;

    CFIO_MPI_COLLECTIVE(PMPI_Iallreduce, MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return any;
}

/* Returns only if no rank has an error. */
static void agree(int error)
{
    if (on_any_rank(error != 0))
        stop_job();
}

static void *allocate(int count, size_t bytes)
{
    void *memory = calloc((size_t)count, bytes);

    if (!memory)
        cfio_fatal("no memory for a table of %d ranks", count);
    return memory;
}

static void share_settings(const struct carve *carve)
{
    agree(carve->rank == 0 ? cfio_settings_parse(&cfio_settings, environ) : 0);
    CFIO_MPI_COLLECTIVE(PMPI_Ibcast, &cfio_settings, sizeof cfio_settings, MPI_BYTE, 0,
                        MPI_COMM_WORLD);
    cfio_log_configure(carve->rank, cfio_settings.verbose);
}

static void describe_self(struct carve *carve)
{
    int *program, known;

    CFIO_MPI(PMPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, carve->rank, MPI_INFO_NULL,
             &carve->host);
    CFIO_MPI_COLLECTIVE(PMPI_Iallreduce, &carve->rank, &carve->self.host, 1, MPI_INT, MPI_MIN,
                        carve->host);
    CFIO_MPI(PMPI_Comm_get_attr, MPI_COMM_WORLD, MPI_APPNUM, &program, &known);
    carve->self.program = known ? *program : 0;
}

static int draw_random(void *buffer, size_t bytes)
{
    if (getentropy(buffer, bytes) == 0)
        return 0;
    cfio_log(CFIO_LOG_ERROR, "cannot draw the job's secret: getrandom: %m");
    return -EIO;
}

static void decide(struct decision *decision, const struct cfio_rank *ranks, int count,
                   struct cfio_role *roles)
{
    for (int rank = 0; rank < count; rank++)
        decision->hosts += ranks[rank].host == rank;
    decision->servers = cfio_placement_decide(&cfio_settings, ranks, count, roles);
    if (decision->servers > 0 && (draw_random(decision->secret, sizeof decision->secret) ||
                                  draw_random(&decision->nonce, sizeof decision->nonce)))
        decision->servers = -EIO;
}

/* Only rank 0 ever holds a table of all ranks, and only here. */
static void share_roles(struct carve *carve)
{
    bool is_root = carve->rank == 0;
    struct cfio_rank *ranks = is_root ? allocate(carve->size, sizeof *ranks) : NULL;
    struct cfio_role *roles = is_root ? allocate(carve->size, sizeof *roles) : NULL;

    CFIO_MPI_COLLECTIVE(PMPI_Igather, &carve->self, sizeof *ranks, MPI_BYTE, ranks, sizeof *ranks,
                        MPI_BYTE, 0, MPI_COMM_WORLD);
    if (is_root)
        decide(&carve->decision, ranks, carve->size, roles);
    CFIO_MPI_COLLECTIVE(PMPI_Ibcast, &carve->decision, sizeof carve->decision, MPI_BYTE, 0,
                        MPI_COMM_WORLD);
    CFIO_MPI_COLLECTIVE(PMPI_Iscatter, roles, sizeof *roles, MPI_BYTE, &carve->role, sizeof *roles,
                        MPI_BYTE, 0, MPI_COMM_WORLD);
    free(roles);
    free(ranks);
    if (carve->decision.servers < 0)
        stop_job();
}

static int set_up_links(const struct carve *carve)
{
    int host_ranks;

    CFIO_MPI(PMPI_Comm_size, carve->host, &host_ranks);
    struct cfio_link_config config = {
        .transport = cfio_settings.transport,
        .host = carve->self.host,
        .hosts = carve->decision.hosts,
        .rank = carve->rank,
        .is_oversubscribed = host_ranks > sysconf(_SC_NPROCESSORS_ONLN),
    };

    memcpy(config.secret, carve->decision.secret, sizeof config.secret);
    return cfio_link_setup(&config);
}

/* Each server fills its own row of a table of zeros, so a bitwise or of all tables is the whole. */
static const struct cfio_address *share_addresses(void)
{
    struct cfio_address *addresses = allocate(cfio_job.servers, sizeof *addresses);
    int words = cfio_job.servers * (int)(sizeof *addresses / sizeof(uint64_t));

    agree(cfio_job.server >= 0 ? cfio_server_open(&addresses[cfio_job.server]) : 0);
    CFIO_MPI_COLLECTIVE(PMPI_Iallreduce, MPI_IN_PLACE, addresses, words, MPI_UINT64_T, MPI_BOR,
                        MPI_COMM_WORLD);
    return addresses;
}

static void start_job(const struct carve *carve)
{
    bool is_server = carve->role.server >= 0;

    cfio_job = (struct cfio_job){
        .clients = carve->size - carve->decision.servers,
        .servers = carve->decision.servers,
        .client = carve->role.client,
        .server = carve->role.server,
        .home = carve->role.home,
        .host_clients = carve->role.host_clients,
    };
    cfio_report_start();
    agree(set_up_links(carve));
    agree(cfio_host_pool_attach(carve->host, carve->decision.nonce + (uint64_t)carve->self.host,
                                &cfio_job.host_pool));
    cfio_job.addresses = share_addresses();
    agree(is_server ? cfio_server_start() : 0);
    agree(is_server ? 0 : cfio_client_start());
    if (!is_server && cfio_settings.preconnect)
        cfio_client_preconnect();
}

static const char *plural(int count)
{
    return count == 1 ? "" : "s";
}

static void announce(const struct carve *carve)
{
    int servers = carve->decision.servers, clients = carve->size - servers;

    if (servers > 0)
        cfio_log(CFIO_LOG_NOTE,
                 "%d ranks on %d host%s: the program sees %d client%s, with %d server%s",
                 carve->size, carve->decision.hosts, plural(carve->decision.hosts), clients,
                 plural(clients), servers, plural(servers));
    else if (cfio_settings.servers == 0)
        cfio_log(CFIO_LOG_NOTE, "CFIO_SERVERS=0: running unshimmed");
    else if (carve->size == 1)
        cfio_log(CFIO_LOG_NOTE, "one rank alone runs unshimmed; start a second to get a server");
    else
        cfio_log(CFIO_LOG_NOTE, "no executable has a rank to spare, so the job runs unshimmed; "
                                "add `: -n 1 cfio serve` to get a server");
}

MPI_Comm cfio_carve(bool volunteer)
{
    struct carve carve = {.self.volunteer = volunteer};
    MPI_Comm peers = MPI_COMM_NULL;

    CFIO_MPI(PMPI_Comm_rank, MPI_COMM_WORLD, &carve.rank);
    CFIO_MPI(PMPI_Comm_size, MPI_COMM_WORLD, &carve.size);
    share_settings(&carve);
    if (on_any_rank(cfio_environment_has_session())) {
        if (carve.rank == 0)
            cfio_log(CFIO_LOG_NOTE, "the program opened a session before MPI_Init, so it runs "
                                    "unshimmed and sees all ranks");
        return MPI_COMM_NULL;
    }
    describe_self(&carve);
    share_roles(&carve);
    if (carve.decision.servers > 0) {
        CFIO_MPI(PMPI_Comm_split, MPI_COMM_WORLD, carve.role.server >= 0, carve.rank, &peers);
        start_job(&carve);
    }
    CFIO_MPI(PMPI_Comm_free, &carve.host);
    if (carve.rank == 0)
        announce(&carve);
    return peers;
}
