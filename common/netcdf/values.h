/* Values of any NetCDF type in memory, and a flat form of those that hold pointers. */
#pragma once

#include "common/netcdf/buffer.h"
#include "common/netcdf/call.h"

/* Where one value holds a string or a variable-length array. */
struct cfio_nc_pointer {
    size_t offset;
    struct cfio_nc_layout *element; /* of an array; null for a string */
    struct cfio_nc_pointer *next;
};

struct cfio_nc_layout {
    size_t bytes; /* of one value; never zero */
    struct cfio_nc_pointer *pointers;
};

/* The size of a value of an atomic type, or zero. */
static inline size_t cfio_nc_atomic_bytes(nc_type type)
{
    static const size_t bytes[] = {
        [NC_BYTE] = 1,  [NC_CHAR] = 1,   [NC_SHORT] = 2,  [NC_INT] = 4,
        [NC_FLOAT] = 4, [NC_DOUBLE] = 8, [NC_UBYTE] = 1,  [NC_USHORT] = 2,
        [NC_UINT] = 4,  [NC_INT64] = 8,  [NC_UINT64] = 8, [NC_STRING] = sizeof(char *),
    };

    return type >= 0 && type <= NC_STRING ? bytes[type] : 0;
}

/* The slow halves of the next two, which run for every argument of every call. */
int cfio_nc_layout_build(struct cfio_nc_layout *layout, struct cfio_nc_target target, nc_type type);
void cfio_nc_layout_free_pointers(struct cfio_nc_layout *layout);

/* Asks the dataset only about user types. After a failure there is nothing to free. */
static inline int cfio_nc_layout_make(struct cfio_nc_layout *layout, struct cfio_nc_target target,
                                      nc_type type)
{
    if (type < NC_BYTE || type >= NC_STRING)
        return cfio_nc_layout_build(layout, target, type);
    *layout = (struct cfio_nc_layout){cfio_nc_atomic_bytes(type), NULL};
    return NC_NOERR;
}

static inline void cfio_nc_layout_free(struct cfio_nc_layout *layout)
{
    if (layout->pointers)
        cfio_nc_layout_free_pointers(layout);
}

/* Appends the values, and after them all that they point to. */
int cfio_nc_flatten(const struct cfio_nc_layout *layout, const void *values, size_t count,
                    struct cfio_nc_buffer *to);

/*
 * The reverse, from bytes that are not to be trusted. What the values point to comes from malloc,
 * as when the library returns them. After a failure there is nothing to reclaim.
 */
int cfio_nc_inflate(const struct cfio_nc_layout *layout, void *values, size_t count,
                    const void *flat, size_t flat_bytes);

/* Frees all that the values point to, and leaves null pointers. */
void cfio_nc_reclaim(const struct cfio_nc_layout *layout, void *values, size_t count);
