/* Tells whether two processes, on any hosts, see the very same file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/*
 * For one path, equal in two processes only if both see the same file, through coherent caches.
 * Files on two parallel file systems of one kind can clash; only a device number tells those apart.
 */
struct cfio_identity {
    uint64_t volume;
    uint64_t inode;
};

/* `status` is the result of a stat of `path`. */
int cfio_identity_of(const char *path, const struct stat *status, struct cfio_identity *identity);

/* Whether `fd`, just opened at `path`, is that very file. Leaves its fstat in `status`. */
bool cfio_identity_matches(int fd, const char *path, const struct cfio_identity *identity,
                           struct stat *status);

static inline bool cfio_identity_equal(const struct cfio_identity *a, const struct cfio_identity *b)
{
    return a->volume == b->volume && a->inode == b->inode;
}
