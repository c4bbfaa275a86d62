#include "rdma/dial.h"

#include "rdma/network.h"
#include "rdma/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* A further address is tried when the earlier ones have taken this long to connect, or to prove. */
#define NEXT_AFTER_CONNECT_MS 250
#define NEXT_AFTER_KNOCK_MS   2000

#define CONNECT_TIMEOUT_MS 15000
/* A hub that is slow or stopped looks like a silent stranger, so this is generous. */
#define PROOF_TIMEOUT_MS 300000

/* Attempts on a hub's addresses, which overlap. A descriptor is -1 once its attempt has failed. */
struct race {
    const struct cfio_hub_address *hub;
    struct in6_addr ips[CFIO_HUB_IPS_MAX];
    struct pollfd fds[CFIO_HUB_IPS_MAX];
    int64_t deadlines_ns[CFIO_HUB_IPS_MAX];
    int64_t next_start_ns;
    int started;
    int error;
};

static int knock(int fd, const struct cfio_hub_address *hub)
{
    struct cfio_knock knock = {.magic = CFIO_PROTOCOL_MAGIC, .version = CFIO_PROTOCOL_VERSION};

    memcpy(knock.token, hub->knock, sizeof knock.token);
    return cfio_socket_send(fd, &knock, sizeof knock, NULL, CFIO_DEADLINE_NOW);
}

static int check_proof(int fd, const struct cfio_hub_address *hub, int64_t deadline_ns)
{
    unsigned char proof[CFIO_TOKEN_BYTES];
    int error = cfio_socket_receive(fd, proof, sizeof proof, NULL, deadline_ns);

    return error || cfio_tokens_match(proof, hub->proof, sizeof proof) ? error : -EACCES;
}

/* Only a blocking connect can wait for room in a Unix socket's backlog. */
static int connect_local(int fd, const struct cfio_hub_address *hub)
{
    struct sockaddr_un name;
    socklen_t length = cfio_socket_local_name(hub, &name);

    if (fcntl(fd, F_SETFL, 0))
        return -errno;
    while (connect(fd, (struct sockaddr *)&name, length))
        if (errno != EINTR)
            return -errno;
    if (fcntl(fd, F_SETFL, O_NONBLOCK))
        return -errno;
    return cfio_socket_is_ours(fd) ? 0 : -EACCES;
}

int cfio_dial_local(const struct cfio_hub_address *hub)
{
    int fd = cfio_socket_open(AF_UNIX);
    int error = fd < 0 ? fd : connect_local(fd, hub);

    if (!error)
        error = knock(fd, hub);
    if (!error)
        error = check_proof(fd, hub, CFIO_DEADLINE_NEVER);
    return error ? cfio_fd_fail(fd, error) : fd;
}

static void give_up(struct race *race, int attempt, int error)
{
    cfio_fd_close(&race->fds[attempt].fd);
    race->next_start_ns = CFIO_DEADLINE_NOW;
    /* The best address's error says most, unless another is worth a further try. */
    if (attempt == 0 ? race->error != -ECONNRESET : error == -ECONNRESET)
        race->error = error;
}

static void start_attempt(struct race *race)
{
    int attempt = race->started++;
    int fd = cfio_network_connect(&race->ips[attempt], race->hub->port);

    race->fds[attempt] = (struct pollfd){fd, POLLOUT, 0};
    race->deadlines_ns[attempt] = cfio_deadline_after(CONNECT_TIMEOUT_MS);
    race->next_start_ns = cfio_deadline_after(NEXT_AFTER_CONNECT_MS);
    if (fd < 0)
        give_up(race, attempt, fd);
}

/* Returns zero once the hub has proved itself, and -EAGAIN while the attempt goes on. */
static int advance_attempt(struct race *race, int attempt)
{
    struct pollfd *watched = &race->fds[attempt];

    if (!watched->revents)
        return cfio_now_ns() < race->deadlines_ns[attempt] ? -EAGAIN : -ETIMEDOUT;
    if (watched->events == POLLIN)
        return check_proof(watched->fd, race->hub, cfio_deadline_after(NEXT_AFTER_KNOCK_MS));
    int error = cfio_network_watch_silence(watched->fd, true);
    if (error || (error = knock(watched->fd, race->hub))) /* this also reports a failed connect */
        return error;
    watched->events = POLLIN;
    race->deadlines_ns[attempt] = cfio_deadline_after(PROOF_TIMEOUT_MS);
    race->next_start_ns = cfio_deadline_after(NEXT_AFTER_KNOCK_MS);
    return -EAGAIN;
}

/* Never, once every address has failed. */
static int64_t next_deadline(const struct race *race)
{
    int64_t next_ns =
        race->started < race->hub->ip_count ? race->next_start_ns : CFIO_DEADLINE_NEVER;

    for (int i = 0; i < race->started; i++)
        if (race->fds[i].fd >= 0)
            next_ns = MIN(next_ns, race->deadlines_ns[i]);
    return next_ns;
}

/* Returns the attempt that won. */
static int run_race(struct race *race)
{
    for (int64_t next_ns; (next_ns = next_deadline(race)) != CFIO_DEADLINE_NEVER;) {
        int error = cfio_fd_poll(race->fds, (nfds_t)race->started, next_ns);

        if (error && error != -EAGAIN)
            return error;
        for (int i = 0; i < race->started; i++) {
            error = race->fds[i].fd < 0 ? -EAGAIN : advance_attempt(race, i);
            if (!error)
                return i;
            if (error != -EAGAIN)
                give_up(race, i, error);
        }
        if (race->started < race->hub->ip_count && cfio_now_ns() >= race->next_start_ns)
            start_attempt(race);
    }
    return race->error;
}

int cfio_dial_network(struct cfio_hub_address *route)
{
    struct race race = {.hub = route, .error = -EHOSTUNREACH};

    cfio_network_rank(route, race.ips);
    int winner = run_race(&race);
    for (int i = 0; i < race.started; i++)
        if (i != winner)
            cfio_fd_close(&race.fds[i].fd);
    if (winner < 0)
        return winner;
    route->ips[0] = race.ips[winner];
    route->ip_count = 1;
    return race.fds[winner].fd;
}

int cfio_dial_request(int fd, const struct cfio_request *request, const int *given,
                      struct cfio_welcome *welcome, int *taken)
{
    int error = cfio_socket_send(fd, request, sizeof *request, given, CFIO_DEADLINE_NEVER);

    if (!error)
        error = cfio_socket_receive(fd, welcome, sizeof *welcome, taken, CFIO_DEADLINE_NEVER);
    if (error)
        return error;
    return welcome->error > 0 ? -EPROTO : welcome->error;
}
