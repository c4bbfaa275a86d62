#include "rdma/verbs_device.h"

#include "common/log.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

struct cfio_verbs_device cfio_verbs;

static _Atomic size_t exposed_bytes;

static const char *load_library(void)
{
    void *library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return "libibverbs.so.1 is not installed";
#define LOAD(name)                                                                                 \
    cfio_verbs.name##_ = (__typeof__(&(name)))dlsym(library, #name);                               \
    missing += !cfio_verbs.name##_;
    int missing = 0;
    CFIO_VERBS_FUNCTIONS(LOAD)
    return missing ? "libibverbs is older than rdma-core 32" : NULL;
}

/* Routable RoCE v2 comes first, and IPv4 before IPv6. On InfiniBand the first entry wins. */
static int merit_of_gid(const struct ibv_gid_entry *entry)
{
    struct in6_addr ip;

    memcpy(&ip, &entry->gid, sizeof ip);
    if (entry->gid_type != IBV_GID_TYPE_ROCE_V2)
        return 1;
    if (IN6_IS_ADDR_LINKLOCAL(&ip))
        return 2;
    return IN6_IS_ADDR_V4MAPPED(&ip) ? 4 : 3;
}

/* Returns its merit, or zero if the port has no address. */
static int choose_gid(struct ibv_context *context, uint8_t port, int count,
                      struct ibv_gid_entry *best)
{
    int best_merit = 0;

    for (uint32_t index = 0; (int)index < count; index++) {
        struct ibv_gid_entry entry;

        /* An empty entry gives ENODATA. */
        if (cfio_verbs._ibv_query_gid_ex_(context, port, index, &entry, 0, sizeof entry) == 0 &&
            merit_of_gid(&entry) > best_merit) {
            best_merit = merit_of_gid(&entry);
            *best = entry;
        }
    }
    return best_merit;
}

/* InfiniBand before RoCE, then the better kind of address, then the higher rate. */
static long merit_of_port(const struct ibv_port_attr *port, int gid_merit)
{
    /* The width is coded. The speed's code roughly doubles with the speed of a lane. */
    static const uint8_t lanes[] = {[1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2};
    long rate =
        port->active_width < sizeof lanes ? lanes[port->active_width] * port->active_speed : 0;

    return (port->link_layer == IBV_LINK_LAYER_ETHERNET ? gid_merit : 8L) << 16 | rate;
}

/* Returns whether a port of this device is the best so far. */
static bool consider_device(struct ibv_context *context, long *best_merit)
{
    struct ibv_device_attr limits;
    bool is_best = false;

    if (CFIO_IBV(query_device)(context, &limits) || !limits.max_srq || !limits.max_qp_rd_atom)
        return false;
    for (int number = 1; number <= limits.phys_port_cnt; number++) {
        struct ibv_port_attr port = {0}; /* the exported function fills only the older fields */
        struct ibv_gid_entry gid;

        if (CFIO_IBV(query_port)(context, (uint8_t)number, (void *)&port) ||
            port.state != IBV_PORT_ACTIVE)
            continue;
        int gid_merit = choose_gid(context, (uint8_t)number, port.gid_tbl_len, &gid);
        if (gid_merit && merit_of_port(&port, gid_merit) > *best_merit) {
            *best_merit = merit_of_port(&port, gid_merit);
            cfio_verbs.limits = limits;
            cfio_verbs.port = port;
            cfio_verbs.gid = gid;
            is_best = true;
        }
    }
    return is_best;
}

static const char *choose_port(void)
{
    int count = 0, opened = 0;
    long best_merit = 0;
    struct ibv_device **devices = CFIO_IBV(get_device_list)(&count);

    if (!devices)
        count = 0;
    for (int i = 0; i < count; i++) {
        struct ibv_context *context = CFIO_IBV(open_device)(devices[i]), *spare = context;

        if (!context)
            continue;
        opened++;
        /* iWARP can connect only through librdmacm. */
        if (devices[i]->transport_type == IBV_TRANSPORT_IB &&
            consider_device(context, &best_merit)) {
            spare = cfio_verbs.context;
            cfio_verbs.context = context;
        }
        if (spare)
            (void)CFIO_IBV(close_device)(spare);
    }
    if (devices)
        CFIO_IBV(free_device_list)(devices);
    if (!count)
        return "there is no RDMA device";
    if (!opened)
        return "no RDMA device can be opened; check the access to /dev/infiniband";
    return cfio_verbs.context ? NULL : "no InfiniBand or RoCE port is active";
}

static const char *check_lockable(size_t least_bytes)
{
    static char why[CFIO_REASON_BYTES];
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

    /* The limit does not bind root. */
    if (geteuid() != 0)
        (void)getrlimit(RLIMIT_MEMLOCK, &limit);
    cfio_verbs.lockable_bytes = limit.rlim_cur;
    if (limit.rlim_cur >= least_bytes)
        return NULL;
    (void)snprintf(why, sizeof why, "`ulimit -l` is %zu KiB; raise it to at least %zu",
                   cfio_verbs.lockable_bytes / CFIO_KIB, least_bytes / CFIO_KIB);
    return why;
}

static const char *start_device(void)
{
    struct ibv_context *context = cfio_verbs.context;

    /*
     * Before Linux 5.9, a fork could take the provider's queues away from the parent. This fails
     * if MPI has registered memory without it; our own buffers are kept from children anyway.
     */
    (void)CFIO_IBV(fork_init)();
    cfio_verbs.pd = CFIO_IBV(alloc_pd)(context);
    if (!cfio_verbs.pd)
        return "the RDMA device has no protection domain left";
    cfio_fd_keep(context->cmd_fd);
    cfio_fd_keep(context->async_fd);
    cfio_log(CFIO_LOG_DETAIL, "verbs uses %s port %u, GID %u, MTU %d", context->device->name,
             cfio_verbs.gid.port_num, cfio_verbs.gid.gid_index, 128 << cfio_verbs.port.active_mtu);
    return NULL;
}

const char *cfio_verbs_open(size_t least_lockable_bytes)
{
    const char *why = load_library();

    if (!why)
        why = choose_port();
    if (!why)
        why = check_lockable(least_lockable_bytes);
    if (!why)
        why = start_device();
    if (why && cfio_verbs.context)
        (void)CFIO_IBV(close_device)(cfio_verbs.context);
    return why;
}

struct ibv_mr *cfio_verbs_expose(void *block, size_t bytes)
{
    struct ibv_mr *exposed = NULL;

    /* A quarter of what can be locked is left for later links, and for MPI. */
    if (atomic_fetch_add(&exposed_bytes, bytes) + bytes <= cfio_verbs.lockable_bytes / 4 * 3)
        exposed = CFIO_IBV(reg_mr)(cfio_verbs.pd, block, bytes, IBV_ACCESS_REMOTE_READ);
    if (!exposed)
        exposed_bytes -= bytes;
    return exposed;
}

void cfio_verbs_withdraw(struct ibv_mr *block)
{
    exposed_bytes -= block->length;
    (void)CFIO_IBV(dereg_mr)(block); /* fails only while a memory window is bound to it */
}
