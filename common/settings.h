/* The CFIO_* environment variables. Plain data, so that rank 0 can broadcast it. */
#pragma once

#include "common/base.h"

#include <limits.h>

enum cfio_transport {
    CFIO_TRANSPORT_AUTO,
    CFIO_TRANSPORT_SHM,
    CFIO_TRANSPORT_VERBS,
    CFIO_TRANSPORT_TCP,
};

enum cfio_placement {
    CFIO_PLACEMENT_SPREAD,
    CFIO_PLACEMENT_LAST,
};

enum cfio_wait_policy {
    CFIO_WAIT_DURABLE,
    CFIO_WAIT_ALL,
    CFIO_WAIT_NONE,
};

#define CFIO_BUFFER_MIN_BYTES (256 * CFIO_KIB)

struct cfio_settings {
    int ratio;
    int servers;           /* negative: from the ratio */
    uint64_t buffer_bytes; /* zero: a host's clients share a pool */
    enum cfio_transport transport;
    enum cfio_placement placement;
    bool preconnect;
    enum cfio_wait_policy wait;
    int verbose;
    char exclude[PATH_MAX];           /* as the user wrote it */
    char exclude_globs[4 * PATH_MAX]; /* strings back to back, ended by an empty one */
    char report[PATH_MAX];            /* absolute, or empty */
};

/* The job's settings. MPI_Init fills them; they do not change afterwards. */
extern struct cfio_settings cfio_settings;

/*
 * Reads the settings from `environment`, and warns of unknown CFIO_* names. Returns -EINVAL
 * after printing one message that names the variable.
 */
int cfio_settings_parse(struct cfio_settings *settings, char *const *environment);

/*
 * Whether CFIO_EXCLUDE names this path, however it is spelled. Keeps errno, does not allocate and
 * calls no wrapper; at once false if nothing is excluded.
 */
bool cfio_settings_excludes(const struct cfio_settings *settings, const char *path);
