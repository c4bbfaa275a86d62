#include "rdma/fifo.h"

#include "rdma/descriptor.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define FIRST_BYTES (32 * CFIO_KIB)
#define KEPT_BYTES  CFIO_MIB /* an empty queue gives back anything larger */

static bool grow(struct cfio_fifo *fifo, size_t bytes)
{
    size_t capacity = MAX(2 * fifo->capacity, FIRST_BYTES);

    while (capacity < bytes)
        capacity *= 2;
    unsigned char *memory = cfio_memory_map(-1, 0, capacity, PROT_READ | PROT_WRITE);
    if (!memory)
        return false;
    size_t held = cfio_fifo_bytes(fifo);
    if (held)
        memcpy(memory, cfio_fifo_front(fifo), held);
    cfio_fifo_free(fifo);
    *fifo = (struct cfio_fifo){memory, 0, held, capacity};
    return true;
}

void *cfio_fifo_reserve(struct cfio_fifo *fifo, size_t bytes)
{
    size_t held = cfio_fifo_bytes(fifo);

    if (fifo->memory && bytes <= fifo->capacity - fifo->end)
        return fifo->memory + fifo->end;
    /* Moving no more than was consumed keeps the cost linear. */
    if (fifo->memory && held <= fifo->begin && held + bytes <= fifo->capacity) {
        memcpy(fifo->memory, cfio_fifo_front(fifo), held);
        fifo->begin = 0;
        fifo->end = held;
    } else if (!grow(fifo, held + bytes)) {
        return NULL;
    }
    return fifo->memory + fifo->end;
}

int cfio_fifo_append(struct cfio_fifo *fifo, const void *data, size_t bytes)
{
    if (!bytes)
        return 0;
    void *room = cfio_fifo_reserve(fifo, bytes);
    if (!room)
        return -ENOMEM;
    memcpy(room, data, bytes);
    fifo->end += bytes;
    return 0;
}

void cfio_fifo_consume(struct cfio_fifo *fifo, size_t bytes)
{
    fifo->begin += bytes;
    if (fifo->begin < fifo->end)
        return;
    fifo->begin = fifo->end = 0;
    if (fifo->capacity > KEPT_BYTES)
        cfio_fifo_free(fifo);
}

void cfio_fifo_free(struct cfio_fifo *fifo)
{
    cfio_memory_unmap(fifo->memory, fifo->capacity);
    *fifo = (struct cfio_fifo){0};
}
