#include "rdma/dial.h"

#include "rdma/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

static int knock(int fd, const struct cfio_hub_address *hub)
{
    struct cfio_knock knock = {.magic = CFIO_PROTOCOL_MAGIC, .version = CFIO_PROTOCOL_VERSION};

    memcpy(knock.token, hub->knock, sizeof knock.token);
    return cfio_socket_send(fd, &knock, sizeof knock, NULL, CFIO_DEADLINE_NOW);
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
    unsigned char proof[CFIO_TOKEN_BYTES];
    int fd = cfio_socket_open(AF_UNIX);
    int error = fd < 0 ? fd : connect_local(fd, hub);

    if (!error)
        error = knock(fd, hub);
    if (!error)
        error = cfio_socket_receive(fd, proof, sizeof proof, NULL, CFIO_DEADLINE_NEVER);
    if (!error && !cfio_tokens_match(proof, hub->proof, sizeof proof))
        error = -EACCES;
    if (error)
        cfio_fd_close(&fd);
    return error ? error : fd;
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
