/* The link layer's descriptors: who closes them, how they are waited for, and shared memory. */
#pragma once

#include "common/base.h"

#include <poll.h>

/* Deadlines are values of cfio_now_ns, or one of these. */
#define CFIO_DEADLINE_NOW   0
#define CFIO_DEADLINE_NEVER INT64_MAX

int64_t cfio_deadline_after(int timeout_ms);

/* The time left, rounded up, as poll takes it. */
int cfio_deadline_timeout_ms(int64_t deadline_ns);

/*
 * Takes the result of a call that makes a descriptor, and returns it or -errno. A forked child
 * closes every kept descriptor; otherwise it would hide its parent's death from the peers.
 */
int cfio_fd_keep(int fd);

/* For a kept descriptor that a library is about to close. */
void cfio_fd_disown(int fd);

/* Closes a kept descriptor, unless it is negative, and sets it to -1. */
void cfio_fd_close(int *fd);

/* Closes the descriptor likewise and returns `error`. */
int cfio_fd_fail(int fd, int error);

void cfio_fd_close_all(void);

/* Returns zero once one of them is ready, or -EAGAIN at the deadline. */
int cfio_fd_poll(struct pollfd *fds, nfds_t count, int64_t deadline_ns);

/* Returns a kept memfd that nobody can shrink, so that its mappings stay valid. */
int cfio_memory_create(const char *name, size_t bytes);

/* Whether a received descriptor is such a memfd, of at least that size. */
bool cfio_memory_is_sound(int fd, size_t bytes);

/*
 * Maps shared memory, or private memory if `fd` is -1, leaving it out of children and core dumps.
 * Returns null and sets errno on failure.
 */
void *cfio_memory_map(int fd, size_t offset, size_t bytes, int protection);

/* Accepts null. */
void cfio_memory_unmap(void *memory, size_t bytes);
