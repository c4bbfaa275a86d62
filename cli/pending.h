/* Reads a pending marker (common/marker.h), to tell whether its job is still alive. */
#pragma once

#include "common/base.h"

#include <limits.h>

enum cfio_pending_state {
    CFIO_PENDING_LANDED,
    CFIO_PENDING_ALIVE,  /* or not yet known to be dead */
    CFIO_PENDING_DEAD,   /* its server was on this host, and is gone */
    CFIO_PENDING_SILENT, /* its heartbeat has stopped */
};

/* Zeros at first, but for the marker. */
struct cfio_pending {
    char marker[PATH_MAX];
    char host[HOST_NAME_MAX + 1]; /* empty while the marker has no whole line */
    int pid;
    uint64_t inode;
    struct timespec beat;
    int64_t beat_seen_ns; /* by our own clock, which may differ from the file system's */
};

/* Looks once, without waiting. Returns the state or a negative errno value. */
int cfio_pending_check(struct cfio_pending *pending, double silence_s);
