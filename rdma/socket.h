/* Stream sockets, for the handshake of every back end. All are non-blocking and kept. */
#pragma once

#include "rdma/descriptor.h"
#include "rdma/protocol.h"

#include <sys/socket.h>
#include <sys/un.h>

int cfio_socket_open(int family);

/* The hub's name in the abstract namespace, which leaves no file behind. Returns its length. */
socklen_t cfio_socket_local_name(const struct cfio_hub_address *hub, struct sockaddr_un *name);

/* Whether the other end of a Unix socket belongs to this user. */
bool cfio_socket_is_ours(int fd);

/*
 * Sends all the bytes, or fails with -ETIMEDOUT at the deadline. `passed` is null, or holds
 * CFIO_PASSED_FDS descriptors of which the last may be -1.
 */
int cfio_socket_send(int fd, const void *data, size_t bytes, const int *passed,
                     int64_t deadline_ns);

/*
 * Returns what is there, or -EAGAIN, or -ECONNRESET at the end. Descriptors fill the places of
 * `passed` that are -1; it may be null.
 */
ssize_t cfio_socket_read(int fd, void *data, size_t bytes, int *passed);

/* Reads all the bytes, or fails with -ETIMEDOUT at the deadline. */
int cfio_socket_receive(int fd, void *data, size_t bytes, int *passed, int64_t deadline_ns);

/* Compares secrets in constant time. */
bool cfio_tokens_match(const void *left, const void *right, size_t bytes);
