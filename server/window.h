/*
 * Merges the pieces that fall into one window of a file into few large writes. Where pieces
 * overlap, the later one wins. Bytes that no piece covers keep their values.
 */
#pragma once

#include "common/runs.h"

#include <sys/uio.h>

#define CFIO_WINDOW_BYTES     (4 * CFIO_MIB)
#define CFIO_WINDOW_STRETCHES 4096

/* The part of one piece that lies in the window. */
struct cfio_slice {
    struct cfio_cursor cursor; /* at its first byte */
    int64_t bytes;
    const char *data;
};

struct cfio_sink {
    int fd;
    /* Gaps up to this long may be read and written back, since nobody else can be writing them. */
    size_t bridge_bytes;
};

/* A worker's working memory. It starts as zeros, and is touched only as far as needed. */
struct cfio_window {
    struct cfio_stretch {
        int64_t offset;
        struct iovec bytes;
    } stretches[CFIO_WINDOW_STRETCHES];
    uint64_t painted[CFIO_WINDOW_BYTES / 64]; /* one bit a byte; all clear between calls */
    char canvas[CFIO_WINDOW_BYTES];
    char on_file[CFIO_WINDOW_BYTES];
};

/* Writes slices, given in order, that lie within CFIO_WINDOW_BYTES from `start`. */
int cfio_window_write(struct cfio_window *window, const struct cfio_sink *sink, int64_t start,
                      const struct cfio_slice *slices, size_t count);
