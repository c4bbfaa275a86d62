#include "rdma/network.h"

#include "rdma/backend.h"
#include "rdma/socket.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROBE_AFTER_S 4
#define PROBE_EVERY_S 1

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static struct in6_addr mapped(in_addr_t v4)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), v4}};
}

static struct in6_addr ip_of(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return mapped(((const struct sockaddr_in *)(const void *)address)->sin_addr.s_addr);
    return ((const struct sockaddr_in6 *)(const void *)address)->sin6_addr;
}

static socklen_t fill_endpoint(union endpoint *endpoint, const struct in6_addr *ip, uint16_t port)
{
    if (IN6_IS_ADDR_V4MAPPED(ip)) {
        endpoint->v4 = (struct sockaddr_in){AF_INET, port, {ip->s6_addr32[3]}, {0}};
        return sizeof endpoint->v4;
    }
    endpoint->v6 = (struct sockaddr_in6){AF_INET6, port, 0, *ip, 0};
    return sizeof endpoint->v6;
}

static bool is_reachable(const struct ifaddrs *interface)
{
    const struct sockaddr *address = interface->ifa_addr;

    if (!address || (address->sa_family != AF_INET && address->sa_family != AF_INET6) ||
        (interface->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
        return false;
    struct in6_addr ip = ip_of(address);
    return !IN6_IS_ADDR_LINKLOCAL(&ip);
}

/* Faster interfaces come first, and IPv4 before IPv6. */
static long merit_of(const struct ifaddrs *interface)
{
    char text[64];
    long megabits = 0;

    (void)snprintf(text, sizeof text, "/sys/class/net/%s/speed", interface->ifa_name);
    FILE *file = fopen(text, "re");
    if (file) {
        if (fgets(text, sizeof text, file))
            megabits = strtol(text, NULL, 10);
        (void)fclose(file);
    }
    return 2 * MAX(megabits, 0) + (interface->ifa_addr->sa_family == AF_INET);
}

/* Keeps the best CFIO_HUB_IPS_MAX in order; among equals, the earlier. */
static void insert_ip(struct in6_addr *ips, long *merits, uint8_t *count, struct in6_addr ip,
                      long merit)
{
    size_t at = *count;

    for (; at > 0 && merits[at - 1] < merit; at--) {
        if (at < CFIO_HUB_IPS_MAX) {
            ips[at] = ips[at - 1];
            merits[at] = merits[at - 1];
        }
    }
    if (at < CFIO_HUB_IPS_MAX) {
        ips[at] = ip;
        merits[at] = merit;
    }
    if (*count < CFIO_HUB_IPS_MAX)
        ++*count;
}

static int list_ips(struct cfio_hub_address *address)
{
    long merits[CFIO_HUB_IPS_MAX] = {0};
    struct ifaddrs *interfaces;

    if (getifaddrs(&interfaces))
        return -errno;
    for (const struct ifaddrs *one = interfaces; one; one = one->ifa_next)
        if (is_reachable(one))
            insert_ip(address->ips, merits, &address->ip_count, ip_of(one->ifa_addr),
                      merit_of(one));
    freeifaddrs(interfaces);
    return 0;
}

static int bind_to(const struct in6_addr *ip, uint16_t *port)
{
    union endpoint endpoint;
    socklen_t length = fill_endpoint(&endpoint, ip, 0);
    int fd = cfio_socket_open(endpoint.any.sa_family);

    if (fd < 0)
        return fd;
    if ((endpoint.any.sa_family == AF_INET6 &&
         setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int))) ||
        bind(fd, &endpoint.any, length) || getsockname(fd, &endpoint.any, &length))
        return cfio_fd_fail(fd, -errno);
    *port = endpoint.v4.sin_port; /* both families have it there */
    return fd;
}

int cfio_network_bind(struct cfio_hub_address *address)
{
    struct in6_addr bound = mapped(htonl(INADDR_ANY));
    int error = cfio_link_config.hosts > 1 ? list_ips(address) : 0;

    if (error)
        return error;
    for (int i = 0; i < address->ip_count; i++)
        if (!IN6_IS_ADDR_V4MAPPED(&address->ips[i]))
            bound = in6addr_any;
    if (!address->ip_count)
        bound = address->ips[address->ip_count++] = mapped(htonl(INADDR_LOOPBACK));
    return bind_to(&bound, &address->port);
}

/* An address that this host has too, such as a container bridge's, is seldom the hub's. */
enum nearness {
    SAME_AS_OURS,
    ROUTED,
    ON_OUR_SUBNET
};

static enum nearness nearness_of(const struct in6_addr *ip, const struct ifaddrs *interfaces)
{
    enum nearness nearness = ROUTED;

    for (const struct ifaddrs *one = interfaces; one; one = one->ifa_next) {
        if (!is_reachable(one) || !one->ifa_netmask)
            continue;
        struct in6_addr ours = ip_of(one->ifa_addr), mask = ip_of(one->ifa_netmask);
        uint32_t difference = 0;

        if (IN6_ARE_ADDR_EQUAL(ip, &ours))
            return SAME_AS_OURS;
        for (int i = 0; i < 4; i++)
            difference |= (ip->s6_addr32[i] ^ ours.s6_addr32[i]) & mask.s6_addr32[i];
        if (!difference)
            nearness = ON_OUR_SUBNET;
    }
    return nearness;
}

void cfio_network_rank(const struct cfio_hub_address *hub, struct in6_addr *ips)
{
    long merits[CFIO_HUB_IPS_MAX] = {0};
    struct ifaddrs *interfaces = NULL;
    uint8_t count = 0;

    /* Without the list, the hub's own order stands. */
    if (hub->ip_count > 1 && getifaddrs(&interfaces))
        interfaces = NULL;
    for (int i = 0; i < hub->ip_count; i++)
        insert_ip(ips, merits, &count, hub->ips[i], nearness_of(&hub->ips[i], interfaces));
    if (interfaces)
        freeifaddrs(interfaces);
}

int cfio_network_connect(const struct in6_addr *ip, uint16_t port)
{
    union endpoint endpoint;
    socklen_t length = fill_endpoint(&endpoint, ip, port);
    int fd = cfio_socket_open(endpoint.any.sa_family);

    if (fd >= 0 && connect(fd, &endpoint.any, length) && errno != EINPROGRESS)
        return cfio_fd_fail(fd, -errno);
    return fd;
}

int cfio_network_watch_silence(int fd, bool on)
{
    const struct {
        int level, name, value;
    } options[] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, PROBE_AFTER_S},
        {IPPROTO_TCP, TCP_KEEPINTVL, PROBE_EVERY_S},
        {IPPROTO_TCP, TCP_USER_TIMEOUT, on ? CFIO_NETWORK_SILENCE_MS : 0},
        {SOL_SOCKET, SO_KEEPALIVE, on},
    };

    for (size_t i = 0; i < CFIO_COUNT(options); i++)
        if (setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int)))
            return -errno;
    return 0;
}

int cfio_network_ending(int fd)
{
    ssize_t got = cfio_socket_read(fd, &(char){0}, 1, NULL);

    if (got == -ECONNRESET)
        return 0;
    return got < 0 ? (int)got : -EPROTO;
}
