/* Which back end joins this process to a hub, and the making of that link. */
#include "common/log.h"
#include "rdma/backend.h"
#include "rdma/region.h"
#include "rdma/verbs_device.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* A hub drops a caller that stalls in the handshake, as ours may on a crowded host. */
#define CONNECT_TRIES 4

/* Under verbs all staging is locked in memory. With little of that, TCP hides more of the I/O. */
#define LOCKABLE_TO_WORK_BYTES (4 * CFIO_MIB)
#define LOCKABLE_TO_GAIN_BYTES (256 * CFIO_MIB)

struct cfio_link_config cfio_link_config;

const char *_Atomic cfio_verbs_obstacle;

int cfio_link_setup(const struct cfio_link_config *config)
{
    cfio_link_config = *config;
    if (config->transport == CFIO_TRANSPORT_SHM && config->hosts > 1) {
        if (config->rank == 0)
            cfio_log(CFIO_LOG_ERROR, "CFIO_TRANSPORT=shm cannot join the job's %d hosts; unset it",
                     config->hosts);
        return -EINVAL;
    }
    if (config->transport == CFIO_TRANSPORT_AUTO && config->hosts > 1)
        cfio_verbs_obstacle = cfio_verbs_open(LOCKABLE_TO_GAIN_BYTES);
    if (config->transport != CFIO_TRANSPORT_VERBS)
        return 0;
    const char *why = cfio_verbs_open(LOCKABLE_TO_WORK_BYTES);
    if (why)
        cfio_log(CFIO_LOG_ERROR, "CFIO_TRANSPORT=verbs cannot be used: %s", why);
    return why ? -ENODEV : 0;
}

void cfio_link_forget(void)
{
    cfio_fd_close_all();
}

static const struct cfio_backend *choose_backend(const struct cfio_hub_address *hub)
{
    switch (cfio_link_config.transport) {
    case CFIO_TRANSPORT_SHM:
        return &cfio_shm_backend;
    case CFIO_TRANSPORT_VERBS:
        return &cfio_verbs_backend;
    case CFIO_TRANSPORT_TCP:
        return &cfio_tcp_backend;
    default:
        if (hub->host == cfio_link_config.host)
            return &cfio_shm_backend;
        return hub->has_verbs && !cfio_verbs_obstacle ? &cfio_verbs_backend : &cfio_tcp_backend;
    }
}

static int connect_by(const struct cfio_backend *backend, const struct cfio_hub_address *address,
                      bool staging, struct cfio_link **link)
{
    struct cfio_request request = {.rank = cfio_link_config.rank};
    const char *obstacle = cfio_verbs_obstacle;
    int error = -ECONNRESET;

    memcpy(request.secret, cfio_link_config.secret, sizeof request.secret);
    (void)snprintf(request.obstacle, sizeof request.obstacle, "%s", obstacle ? obstacle : "");
    if (staging) {
        request.region_bytes = cfio_region.bytes;
        request.block_bytes = cfio_region.block_bytes;
    }
    for (int tries = 0; tries < CONNECT_TRIES && error == -ECONNRESET; tries++)
        error = backend->connect(address, &request, link);
    if (error)
        return error;
    (*link)->backend = backend;
    (*link)->hub_rank = address->rank;
    cfio_stats_count(backend->counter, 1);
    return 0;
}

int cfio_link_connect(const struct cfio_address *address, bool staging, struct cfio_link **link)
{
    const struct cfio_hub_address *hub = (const void *)address;
    const struct cfio_backend *backend = choose_backend(hub);

    if (staging && !cfio_region.base)
        return -EINVAL;
    int error = connect_by(backend, hub, staging, link);
    if (error && backend == &cfio_verbs_backend &&
        cfio_link_config.transport == CFIO_TRANSPORT_AUTO) {
        cfio_verbs_obstacle = error == -ENOMEM ? "the RDMA device or `ulimit -l` has run out"
                                               : "its RDMA port does not reach the I/O server's";
        backend = &cfio_tcp_backend;
        error = connect_by(backend, hub, staging, link);
    }
    if (error)
        cfio_log(CFIO_LOG_ERROR, "cannot connect to the I/O server on rank %d by %s: %s%s",
                 hub->rank, backend->name, strerror(-error),
                 error == -ENOMEM && backend == &cfio_verbs_backend ? "; raise `ulimit -l`" : "");
    return error;
}
