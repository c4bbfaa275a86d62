#include "common/netcdf/buffer.h"

#include <netcdf.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_BYTES CFIO_KIB
#define KEPT_BYTES  (16 * CFIO_KIB)

void *cfio_nc_buffer_extend(struct cfio_nc_buffer *buffer, size_t bytes)
{
    if (bytes > SIZE_MAX / 4 - buffer->bytes)
        return NULL;
    size_t needed = buffer->bytes + bytes;
    if (needed > buffer->room || !buffer->data) {
        size_t room = MAX(needed, MAX(2 * buffer->room, FIRST_BYTES));
        char *data = realloc(buffer->data, room);

        if (!data)
            return NULL;
        buffer->data = data;
        buffer->room = room;
    }
    buffer->bytes = needed;
    return buffer->data + needed - bytes;
}

int cfio_nc_buffer_append(struct cfio_nc_buffer *buffer, const void *data, size_t bytes)
{
    void *end = cfio_nc_buffer_extend(buffer, bytes);

    if (!end)
        return NC_ENOMEM;
    if (bytes)
        memcpy(end, data, bytes);
    return NC_NOERR;
}

void cfio_nc_buffer_clear(struct cfio_nc_buffer *buffer)
{
    buffer->bytes = 0;
    if (buffer->room > KEPT_BYTES)
        cfio_nc_buffer_free(buffer);
}

void cfio_nc_buffer_free(struct cfio_nc_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct cfio_nc_buffer){0};
}
