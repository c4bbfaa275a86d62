#include "common/netcdf/values.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

/* The library lets a compound type be inserted into itself. */
#define MAX_DEPTH 64

struct builder {
    struct cfio_nc_target target;
    int depth;
};

static int add_value(struct cfio_nc_layout *layout, struct builder builder, nc_type type,
                     size_t offset, size_t *bytes);

/* `base` is the type of an array's elements, or NC_NAT for a string. */
static int add_pointer(struct cfio_nc_layout *layout, struct builder builder, nc_type base,
                       size_t offset)
{
    struct cfio_nc_pointer *pointer = calloc(1, sizeof *pointer);

    if (!pointer)
        return NC_ENOMEM;
    pointer->offset = offset;
    LL_PREPEND(layout->pointers, pointer);
    if (base == NC_NAT)
        return NC_NOERR;
    pointer->element = calloc(1, sizeof *pointer->element);
    if (!pointer->element)
        return NC_ENOMEM;
    return add_value(pointer->element, builder, base, 0, &pointer->element->bytes);
}

static int add_field(struct cfio_nc_layout *layout, struct builder builder, nc_type compound,
                     int field, size_t origin, size_t compound_bytes)
{
    int shape[NC_MAX_VAR_DIMS], rank;
    size_t offset, count = 1, bytes;
    nc_type type;
    const NC_Dispatch *table = builder.target.table;
    int ncid = builder.target.ncid;

    if (table->inq_compound_field(ncid, compound, field, NULL, &offset, &type, &rank, NULL) ||
        rank > NC_MAX_VAR_DIMS ||
        table->inq_compound_field(ncid, compound, field, NULL, NULL, NULL, NULL, shape))
        return NC_EBADTYPE;
    for (int d = 0; d < rank; d++)
        count *= (size_t)shape[d];
    for (size_t i = 0; i < count; i++, offset += bytes) {
        const struct cfio_nc_pointer *before = layout->pointers;
        int status = add_value(layout, builder, type, origin + offset, &bytes);

        if (status || layout->pointers == before)
            return status;
        if (offset > compound_bytes || bytes > compound_bytes - offset)
            return NC_EBADTYPE;
    }
    return NC_NOERR;
}

/* Adds the pointers of one value that lies at `offset`, and gives its size. */
static int add_value(struct cfio_nc_layout *layout, struct builder builder, nc_type type,
                     size_t offset, size_t *bytes)
{
    size_t fields;
    nc_type base;
    int class, status = NC_NOERR;

    *bytes = cfio_nc_atomic_bytes(type);
    if (*bytes)
        return type == NC_STRING ? add_pointer(layout, builder, NC_NAT, offset) : NC_NOERR;
    if (type < NC_FIRSTUSERTYPEID || ++builder.depth > MAX_DEPTH ||
        builder.target.table->inq_user_type(builder.target.ncid, type, NULL, bytes, &base, &fields,
                                            &class) ||
        !*bytes)
        return NC_EBADTYPE;
    if (class == NC_VLEN)
        return base == NC_NAT ? NC_EBADTYPE : add_pointer(layout, builder, base, offset);
    for (size_t field = 0; class == NC_COMPOUND && field < fields && !status; field++)
        status = add_field(layout, builder, type, (int)field, offset, *bytes);
    return status;
}

int cfio_nc_layout_build(struct cfio_nc_layout *layout, struct cfio_nc_target target, nc_type type)
{
    layout->pointers = NULL;
    int status = add_value(layout, (struct builder){target, 0}, type, 0, &layout->bytes);
    if (status)
        cfio_nc_layout_free(layout);
    return status;
}

void cfio_nc_layout_free_pointers(struct cfio_nc_layout *layout)
{
    struct cfio_nc_pointer *pointer, *next;

    LL_FOREACH_SAFE (layout->pointers, pointer, next) {
        if (pointer->element)
            cfio_nc_layout_free(pointer->element);
        free(pointer->element);
        free(pointer);
    }
    layout->pointers = NULL;
}

/* A string counts as an array of characters. Packed compounds leave pointers unaligned. */
static const struct cfio_nc_layout *element_of(const struct cfio_nc_pointer *pointer)
{
    static const struct cfio_nc_layout character = {.bytes = 1};

    return pointer->element ? pointer->element : &character;
}

static nc_vlen_t load(const struct cfio_nc_pointer *pointer, const char *value)
{
    nc_vlen_t array = {0};

    if (pointer->element)
        memcpy(&array, value + pointer->offset, sizeof array);
    else
        memcpy(&array.p, value + pointer->offset, sizeof array.p);
    if (!array.p)
        array.len = 0;
    else if (!pointer->element)
        array.len = strlen(array.p) + 1;
    return array;
}

static void store(const struct cfio_nc_pointer *pointer, char *value, nc_vlen_t array)
{
    if (pointer->element)
        memcpy(value + pointer->offset, &array, sizeof array);
    else
        memcpy(value + pointer->offset, &array.p, sizeof array.p);
}

int cfio_nc_flatten(const struct cfio_nc_layout *layout, const void *values, size_t count,
                    struct cfio_nc_buffer *to)
{
    int status = cfio_nc_buffer_append(to, values, count * layout->bytes);

    for (const struct cfio_nc_pointer *pointer = layout->pointers; pointer; pointer = pointer->next)
        for (size_t i = 0; i < count && !status; i++) {
            nc_vlen_t array = load(pointer, (const char *)values + i * layout->bytes);
            uint64_t length = array.len;

            status = cfio_nc_buffer_append(to, &length, sizeof length);
            if (!status)
                status = cfio_nc_flatten(element_of(pointer), array.p, array.len, to);
        }
    return status;
}

struct reader {
    const char *next;
    size_t left;
};

static bool read_values(struct reader *reader, void *to, size_t count, size_t value_bytes)
{
    if (count > reader->left / value_bytes)
        return false;
    if (count)
        memcpy(to, reader->next, count * value_bytes);
    reader->next += count * value_bytes;
    reader->left -= count * value_bytes;
    return true;
}

static int inflate(const struct cfio_nc_layout *layout, char *values, size_t count,
                   struct reader *reader);

static int inflate_array(const struct cfio_nc_pointer *pointer, char *value, struct reader *reader)
{
    const struct cfio_nc_layout *element = element_of(pointer);
    uint64_t length;

    if (!read_values(reader, &length, 1, sizeof length) || length > reader->left / element->bytes)
        return NC_EINTERNAL;
    if (length == 0)
        return NC_NOERR;
    char *elements = malloc(length * element->bytes);
    int status = elements ? inflate(element, elements, length, reader) : NC_ENOMEM;
    if (!status && !pointer->element && elements[length - 1])
        status = NC_EINTERNAL;
    if (status)
        free(elements);
    else
        store(pointer, value, (nc_vlen_t){length, elements});
    return status;
}

static int inflate(const struct cfio_nc_layout *layout, char *values, size_t count,
                   struct reader *reader)
{
    const struct cfio_nc_pointer *pointer;
    int status = NC_NOERR;

    if (!read_values(reader, values, count, layout->bytes))
        return NC_EINTERNAL;
    LL_FOREACH (layout->pointers, pointer)
        for (size_t i = 0; i < count; i++)
            store(pointer, values + i * layout->bytes, (nc_vlen_t){0});
    LL_FOREACH (layout->pointers, pointer)
        for (size_t i = 0; i < count && !status; i++)
            status = inflate_array(pointer, values + i * layout->bytes, reader);
    if (status)
        cfio_nc_reclaim(layout, values, count);
    return status;
}

int cfio_nc_inflate(const struct cfio_nc_layout *layout, void *values, size_t count,
                    const void *flat, size_t flat_bytes)
{
    return inflate(layout, values, count, &(struct reader){flat, flat_bytes});
}

void cfio_nc_reclaim(const struct cfio_nc_layout *layout, void *values, size_t count)
{
    for (const struct cfio_nc_pointer *pointer = layout->pointers; pointer; pointer = pointer->next)
        for (size_t i = 0; i < count; i++) {
            char *value = (char *)values + i * layout->bytes;
            nc_vlen_t array = load(pointer, value);

            cfio_nc_reclaim(element_of(pointer), array.p, array.len);
            free(array.p);
            store(pointer, value, (nc_vlen_t){0});
        }
}
