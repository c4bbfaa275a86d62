/*
 * Links over TCP. Each has up to three sockets:
 *
 * - control, for the frames;
 * - data, with staging: the server sends references, and a thread of the client their bytes;
 * - a lifeline, which carries only the kernel's probes. Either of the others can stay full for as
 *   long as a process is slow or stopped, and so cannot tell that from a cut.
 */
#pragma once

#include "rdma/backend.h"

/* The most references that a server sends before it reads their bytes. */
#define CFIO_TCP_REFS_AT_ONCE 64

/*
 * For a lifeline that is ready: closes it, and returns an error if the link is cut. If the other
 * end has only left, the control socket delivers the rest and then ends too.
 */
int cfio_tcp_end_lifeline(int *lifeline, int control);

/* tcp_link.c */
int cfio_tcp_connect(const struct cfio_hub_address *address, struct cfio_request *request,
                     struct cfio_link **link);
int cfio_tcp_send(struct cfio_link *link, struct cfio_frame frame, const void *message);
int cfio_tcp_read(struct cfio_link *link, int64_t deadline_ns, int wake_fd);
void cfio_tcp_close(struct cfio_link *link);

/* tcp_feeder.c. Serves a data socket until the server closes it. Takes `fd`, also on failure. */
int cfio_tcp_feed(int fd);
