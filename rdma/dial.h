/* The caller's side of the handshake in protocol.h. */
#pragma once

#include "rdma/protocol.h"

/* Returns a Unix socket on which the hub has proved itself. */
int cfio_dial_local(const struct cfio_hub_address *hub);

/*
 * The same over TCP, with cfio_network_watch_silence on. Leaves in `route` only the IP address
 * that worked, for the link's further sockets.
 */
int cfio_dial_network(struct cfio_hub_address *route);

/* Sends the request and returns the hub's verdict. The descriptors are as in socket.h. */
int cfio_dial_request(int fd, const struct cfio_request *request, const int *given,
                      struct cfio_welcome *welcome, int *taken);
