#include "rdma/door.h"

#include "common/log.h"
#include "rdma/network.h"
#include "rdma/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <utlist.h>

#define KNOCK_TIMEOUT_MS 5000
#define STRANGERS_MAX    256 /* visitors that have not knocked; the oldest makes way */
#define ACCEPTS_AT_ONCE  32

struct listener {
    struct cfio_watch watch;
    struct cfio_door *door;
    int fd;
};

struct cfio_door {
    struct cfio_hub *hub;
    struct cfio_hub_address address;
    struct listener local, network;
    struct cfio_visitor *strangers; /* oldest first */
    struct cfio_visitor *known;     /* have knocked, and may take as long as they need */
    struct cfio_visitor *done;
    int stranger_count;
};

static const struct cfio_backend *const backend_for[CFIO_PURPOSES] = {
    [CFIO_PURPOSE_SHM] = &cfio_shm_backend,
    [CFIO_PURPOSE_VERBS] = &cfio_verbs_backend,
    [CFIO_PURPOSE_TCP] = &cfio_tcp_backend,
};

static void move(struct cfio_visitor *visitor, struct cfio_visitor **list)
{
    struct cfio_door *door = visitor->door;

    door->stranger_count += (list == &door->strangers) - (visitor->list == &door->strangers);
    if (visitor->list)
        DL_DELETE(*visitor->list, visitor); // NOLINT(clang-analyzer-core.NullDereference): listed
    DL_APPEND(*list, visitor);
    visitor->list = list;
}

int cfio_visitor_take(struct cfio_visitor *visitor)
{
    int fd = visitor->fd;

    cfio_hub_unwatch(visitor->door->hub, fd);
    visitor->fd = -1;
    move(visitor, &visitor->door->done);
    return fd;
}

struct cfio_visitor *cfio_visitor_find_parked(const struct cfio_visitor *visitor,
                                              enum cfio_purpose purpose)
{
    struct cfio_visitor *other;

    DL_FOREACH (visitor->door->known, other)
        if (other->stage == CFIO_VISITOR_PARKED && other->request.purpose == purpose &&
            other->request.link_id == visitor->request.link_id)
            break;
    return other;
}

/* `why` is null for a visitor that went by itself, as one does that tries several addresses. */
static void dismiss(struct cfio_visitor *visitor, const char *why)
{
    if (why)
        cfio_log(CFIO_LOG_DETAIL, "dropped a connection: %s", why);
    cfio_fd_close(&(int){cfio_visitor_take(visitor)});
}

static void answer_knock(struct cfio_visitor *visitor)
{
    struct cfio_door *door = visitor->door;
    const struct cfio_knock *knock = &visitor->knock;

    if (knock->magic != CFIO_PROTOCOL_MAGIC ||
        !cfio_tokens_match(knock->token, door->address.knock, sizeof knock->token)) {
        dismiss(visitor, "it is not from this job");
    } else if (knock->version != CFIO_PROTOCOL_VERSION) {
        cfio_log(CFIO_LOG_ERROR, "dropped a connection from another version of cfioshim; "
                                 "preload the same library on all hosts");
        dismiss(visitor, NULL);
    } else if (cfio_socket_send(visitor->fd, door->address.proof, CFIO_TOKEN_BYTES, NULL,
                                CFIO_DEADLINE_NOW)) {
        dismiss(visitor, NULL);
    } else {
        visitor->stage = CFIO_VISITOR_REQUESTS;
        visitor->received = 0;
        move(visitor, &door->known);
    }
}

static bool request_is_valid(const struct cfio_visitor *visitor)
{
    const struct cfio_request *request = &visitor->request;

    if (request->purpose >= CFIO_PURPOSES ||
        (request->purpose == CFIO_PURPOSE_SHM) != visitor->is_local)
        return false;
    return !request->region_bytes ||
           (request->block_bytes && request->block_bytes <= CFIO_MIB &&
            powerof2(request->block_bytes) && request->region_bytes % request->block_bytes == 0);
}

static void answer_request(struct cfio_visitor *visitor)
{
    const struct cfio_request *request = &visitor->request;
    struct cfio_hub *hub = visitor->door->hub;
    struct cfio_peer *peer = NULL;
    int fd = visitor->fd;

    if (!cfio_tokens_match(request->secret, cfio_link_config.secret, sizeof request->secret)) {
        dismiss(visitor, "it lacks the job's secret");
        return;
    }
    if (!request_is_valid(visitor)) {
        dismiss(visitor, "its request is malformed");
        return;
    }
    const struct cfio_backend *backend = backend_for[request->purpose];
    visitor->stage = CFIO_VISITOR_PARKED;
    if (backend)
        visitor->welcome.error = backend->accept(hub, visitor, &peer);
    if (peer)
        cfio_hub_admit(hub, peer, backend, request);
    int error = cfio_socket_send(fd, &visitor->welcome, sizeof visitor->welcome, visitor->given,
                                 CFIO_DEADLINE_NOW);
    if (error && peer)
        cfio_peer_drop(peer, NULL);
    if (peer && visitor->welcome.error)
        cfio_peer_drop(peer, strerror(-visitor->welcome.error));
    if (!peer && (error || visitor->welcome.error))
        dismiss(visitor, NULL);
}

static void visitor_ready(struct cfio_watch *watch, uint32_t events)
{
    struct cfio_visitor *visitor = CFIO_CONTAINER(watch, struct cfio_visitor, watch);
    bool knocks = visitor->stage == CFIO_VISITOR_KNOCKS;
    char *part = knocks ? (char *)&visitor->knock : (char *)&visitor->request;
    size_t bytes = knocks ? sizeof visitor->knock : sizeof visitor->request;

    (void)events;
    if (visitor->fd < 0)
        return;
    if (visitor->stage == CFIO_VISITOR_PARKED) {
        dismiss(visitor, NULL);
        return;
    }
    ssize_t got = cfio_socket_read(visitor->fd, part + visitor->received, bytes - visitor->received,
                                   knocks ? NULL : visitor->passed);
    if (got < 0) {
        if (got != -EAGAIN)
            dismiss(visitor, NULL);
    } else if ((visitor->received += (size_t)got) == bytes) {
        (knocks ? answer_knock : answer_request)(visitor);
    }
}

static void greet(struct cfio_door *door, int fd, bool is_local)
{
    struct cfio_visitor *visitor = malloc(sizeof *visitor);

    if (!visitor) {
        cfio_fd_close(&fd);
        return;
    }
    *visitor = (struct cfio_visitor){
        .fd = fd,
        .passed = {-1, -1},
        .door = door,
        .watch = {visitor_ready},
        .deadline_ns = cfio_deadline_after(KNOCK_TIMEOUT_MS),
        .is_local = is_local,
    };
    move(visitor, &door->strangers);
    if (is_local && !cfio_socket_is_ours(fd))
        dismiss(visitor, "it is from another user");
    else if ((!is_local && cfio_network_watch_silence(fd, true)) ||
             cfio_hub_watch(door->hub, fd, EPOLLIN, &visitor->watch))
        dismiss(visitor, "it cannot be watched");
    else
        visitor_ready(&visitor->watch, EPOLLIN);
    if (door->stranger_count > STRANGERS_MAX)
        dismiss(door->strangers, "too many are silent");
}

static void listener_ready(struct cfio_watch *watch, uint32_t events)
{
    struct listener *listener = CFIO_CONTAINER(watch, struct listener, watch);
    struct cfio_door *door = listener->door;
    int fd = 0;

    (void)events;
    for (int i = 0; i < ACCEPTS_AT_ONCE && fd >= 0; i++) {
        fd = cfio_fd_keep(accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
        if (fd >= 0)
            greet(door, fd, listener == &door->local);
    }
    if (fd != -EMFILE && fd != -ENFILE)
        return;
    if (door->strangers) {
        dismiss(door->strangers, "no descriptor is left");
    } else {
        cfio_log(CFIO_LOG_ERROR, "no descriptor is left for another link; raise `ulimit -Hn`");
        door->hub->error = fd;
    }
}

int64_t cfio_door_deadline(const struct cfio_door *door)
{
    return door->strangers ? door->strangers->deadline_ns : CFIO_DEADLINE_NEVER;
}

void cfio_door_sweep(struct cfio_door *door)
{
    struct cfio_visitor *visitor, *next;

    while (door->strangers && door->strangers->deadline_ns <= cfio_now_ns()) {
        visitor = door->strangers;
        /* It may be the hub that was slow. */
        visitor_ready(&visitor->watch, EPOLLIN);
        if (visitor == door->strangers)
            dismiss(visitor, "it stayed silent");
    }
    DL_FOREACH_SAFE (door->done, visitor, next) {
        for (int i = 0; i < CFIO_PASSED_FDS; i++)
            cfio_fd_close(&visitor->passed[i]);
        free(visitor);
    }
    door->done = NULL;
}

static int start_listening(struct cfio_door *door, struct listener *listener, int fd)
{
    *listener = (struct listener){{listener_ready}, door, fd};
    if (fd < 0)
        return fd;
    if (listen(fd, INT_MAX))
        return -errno;
    return cfio_hub_watch(door->hub, fd, EPOLLIN, &listener->watch);
}

static int bind_local(const struct cfio_hub_address *address)
{
    struct sockaddr_un name;
    socklen_t length = cfio_socket_local_name(address, &name);
    int fd = cfio_socket_open(AF_UNIX);

    if (fd >= 0 && bind(fd, (struct sockaddr *)&name, length))
        return cfio_fd_fail(fd, -errno);
    return fd;
}

static bool needs_network(void)
{
    return cfio_link_config.hosts > 1 || cfio_link_config.transport == CFIO_TRANSPORT_TCP ||
           cfio_link_config.transport == CFIO_TRANSPORT_VERBS;
}

int cfio_door_open(struct cfio_hub *hub, struct cfio_hub_address *address)
{
    struct cfio_door *door = hub->door = malloc(sizeof *door);

    if (!door)
        return -ENOMEM;
    *door = (struct cfio_door){.hub = hub, .local.fd = -1, .network.fd = -1};
    /* The tokens and the socket's name. */
    if (getentropy(address, offsetof(struct cfio_hub_address, host)))
        return -errno;
    address->host = cfio_link_config.host;
    address->rank = cfio_link_config.rank;
    address->has_verbs = hub->verbs != NULL;
    int error = start_listening(door, &door->local, bind_local(address));
    if (!error && needs_network())
        error = start_listening(door, &door->network, cfio_network_bind(address));
    door->address = *address;
    return error;
}

void cfio_door_close(struct cfio_door *door)
{
    if (!door)
        return;
    cfio_fd_close(&door->local.fd);
    cfio_fd_close(&door->network.fd);
    while (door->strangers || door->known)
        dismiss(door->strangers ? door->strangers : door->known, NULL);
    cfio_door_sweep(door);
    free(door);
}
