/*
 * Pending markers. `.NAME.cfio-pending` stands beside a file while a commit of it has returned
 * to the program but has not landed. It holds one line: "HOST PID\n". The server that made it
 * holds flock(LOCK_EX) on it, taken before the line is written, and renews its modification time
 * every CFIO_MARKER_BEAT_S seconds, for file systems whose locks do not reach other hosts.
 */
#pragma once

#include <limits.h>

#define CFIO_MARKER_BEAT_S 2

/* The marker of `path`, a path without a final symbolic link. May return -ENAMETOOLONG. */
int cfio_marker_path(const char *path, char marker[PATH_MAX]);

/* Creates a marker, or takes over one that a dead job left. Returns its descriptor. */
int cfio_marker_create(const char *marker);

/* Locks it and writes its line. */
void cfio_marker_sign(int fd);
