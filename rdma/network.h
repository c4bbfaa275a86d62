/* This host's IP addresses, and the TCP options that all network links share. */
#pragma once

#include "rdma/protocol.h"

/* How long a host may fail to answer before its links count as cut. */
#define CFIO_NETWORK_SILENCE_MS 10000

/* Returns a bound socket, and publishes its port and the addresses at which to try it. */
int cfio_network_bind(struct cfio_hub_address *address);

/* Copies the hub's addresses in the order in which this host should try them. */
void cfio_network_rank(const struct cfio_hub_address *hub, struct in6_addr *ips);

/* Returns a socket that has begun to connect. */
int cfio_network_connect(const struct in6_addr *ip, uint16_t port);

/*
 * Has the kernel fail a connected socket once the other host falls silent. Linux does the same
 * when the other process merely leaves the socket's buffer full, so this suits only a socket on
 * which this end sends little.
 */
int cfio_network_watch_silence(int fd, bool on);

/* Why a socket that should stay silent is ready: zero if it was closed, else the error. */
int cfio_network_ending(int fd);
