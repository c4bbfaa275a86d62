#pragma once

#include <limits.h>
#include <sys/types.h>

/*
 * The present path of an open file, absolute and without links. Returns its length, or a negative
 * errno value. A signal handler may call it.
 */
ssize_t cfio_path_of_descriptor(int fd, char path[PATH_MAX]);
