/* Bytes on the heap that grow at the end. A zeroed buffer is empty. */
#pragma once

#include "common/base.h"

struct cfio_nc_buffer {
    char *data;
    size_t bytes;
    size_t room;
};

/* Adds `bytes` at the end and returns them, uninitialised, or null if memory has run out. */
void *cfio_nc_buffer_extend(struct cfio_nc_buffer *buffer, size_t bytes);

int cfio_nc_buffer_append(struct cfio_nc_buffer *buffer, const void *data, size_t bytes);

/* Empties the buffer. It keeps its memory only if that is little. */
void cfio_nc_buffer_clear(struct cfio_nc_buffer *buffer);

void cfio_nc_buffer_free(struct cfio_nc_buffer *buffer);
