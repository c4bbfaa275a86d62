#include "tests/programs/netcdf_random/steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct type {
    size_t bytes, members;
    nc_type base;
    int class;
};

static struct type describe(nc_type id)
{
    struct type type = {.bytes = 1};

    if (id > NC_STRING)
        nc_inq_user_type(run.root, id, NULL, &type.bytes, &type.base, &type.members, &type.class);
    else
        nc_inq_type(run.root, id, NULL, &type.bytes);
    return type;
}

static double make_real(bool is_extreme)
{
    static const double extremes[] = {NAN, INFINITY, -1e300, 3e38, 127.5, -128, -0.5, 65535, 4e9};

    return is_extreme ? extremes[below(sizeof extremes / sizeof *extremes)]
                      : (double)below(100000) / 1000;
}

static void make_value(nc_type id, char *value, bool is_extreme);

static void make_user_value(nc_type id, char *value)
{
    struct type type = describe(id);
    nc_vlen_t array = {below(4), NULL};

    if (type.class == NC_VLEN) {
        array.p = array.len ? make_values(type.base, array.len, false) : NULL;
        memcpy(value, &array, sizeof array);
    } else if (type.class == NC_ENUM) {
        nc_inq_enum_member(run.root, id, (int)below(type.members), NULL, value);
    } else if (type.class == NC_OPAQUE) {
        memset(value, (int)below(256), type.bytes);
    }
    for (int field = 0; type.class == NC_COMPOUND && field < (int)type.members; field++) {
        size_t offset;
        nc_type field_type;

        nc_inq_compound_field(run.root, id, field, NULL, &offset, &field_type, NULL, NULL);
        make_value(field_type, value + offset, false);
    }
}

static void make_value(nc_type id, char *value, bool is_extreme)
{
    double real = make_real(is_extreme);
    float single = (float)real;
    int64_t integer = is_extreme ? (int64_t)(run.random >> below(64)) : (int64_t)below(100);

    if (id > NC_STRING)
        make_user_value(id, value);
    else if (id == NC_STRING)
        *(char **)value = strndup("some text of any length", below(24));
    else if (id == NC_CHAR)
        *value = (char)('a' + below(26));
    else
        memcpy(value,
               id == NC_DOUBLE  ? (void *)&real
               : id == NC_FLOAT ? (void *)&single
                                : &integer,
               describe(id).bytes);
}

void *make_values(nc_type id, size_t count, bool may_overflow)
{
    size_t bytes = describe(id).bytes, extreme = may_overflow ? below(count + 1) : count;
    char *values = calloc(count + 1, bytes);

    for (size_t i = 0; i < count; i++)
        make_value(id, values + i * bytes, i == extreme);
    return values;
}

static uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * 1099511628211U;
    return hash + count;
}

static uint64_t hash_values(uint64_t hash, nc_type id, const char *values, size_t count)
{
    struct type type = describe(id);

    if (id != NC_STRING && type.class != NC_VLEN && type.class != NC_COMPOUND)
        return hash_bytes(hash, values, count * type.bytes);
    for (; count; count--, values += type.bytes) {
        const char *text = id == NC_STRING ? *(char *const *)values : NULL;
        const nc_vlen_t *array = (const nc_vlen_t *)values;

        if (text)
            hash = hash_bytes(hash, text, strlen(text));
        if (type.class == NC_VLEN)
            hash = hash_values(hash, type.base, array->p, array->len);
        for (int field = 0; type.class == NC_COMPOUND && field < (int)type.members; field++) {
            size_t offset;
            nc_type field_type;

            nc_inq_compound_field(run.root, id, field, NULL, &offset, &field_type, NULL, NULL);
            hash = hash_values(hash, field_type, values + offset, 1);
        }
    }
    return hash;
}

void log_values(nc_type type, const void *values, size_t count)
{
    NOTE("%zu of type %d: %016llx\n", count, type,
         (unsigned long long)hash_values(1, type, values, count));
}
