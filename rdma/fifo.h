/* A growing queue of bytes. It uses mmap and not malloc, because links work in signal handlers. */
#pragma once

#include "common/base.h"

/* All zeros is an empty queue. */
struct cfio_fifo {
    unsigned char *memory;
    size_t begin;
    size_t end;
    size_t capacity;
};

static inline size_t cfio_fifo_bytes(const struct cfio_fifo *fifo)
{
    return fifo->end - fifo->begin;
}

/* Valid until the queue next changes. */
static inline unsigned char *cfio_fifo_front(const struct cfio_fifo *fifo)
{
    return fifo->memory + fifo->begin;
}

/* Returns room at the back, or null. The caller adds what it fills to `end`. */
void *cfio_fifo_reserve(struct cfio_fifo *fifo, size_t bytes);

int cfio_fifo_append(struct cfio_fifo *fifo, const void *data, size_t bytes);

void cfio_fifo_consume(struct cfio_fifo *fifo, size_t bytes);

void cfio_fifo_free(struct cfio_fifo *fifo);
