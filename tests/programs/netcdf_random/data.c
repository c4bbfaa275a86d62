#include "tests/programs/netcdf_random/steps.h"

#include <stdlib.h>

enum form {
    WHOLE,
    ONE,
    ARRAY,
    STRIDED,
    MAPPED,
    FORMS
};

struct access {
    int group, varid, rank;
    enum form form;
    nc_type type; /* in memory */
    bool converts;
    size_t start[MAX_RANK], count[MAX_RANK], values;
    ptrdiff_t stride[MAX_RANK], map[MAX_RANK];
};

bool is_unlimited(int group, int dimid)
{
    int count, ids[MAX_IDS];

    do {
        nc_inq_unlimdims(group, &count, ids);
        while (count--)
            if (ids[count] == dimid)
                return true;
    } while (!nc_inq_grp_parent(group, &group));
    return false;
}

static void pick_range(struct access *access, int d, int dimid, bool is_put)
{
    size_t length = 1 + below(5);

    /* Measuring an unlimited dimension has effects of its own, so puts often do not. */
    if (!is_put || access->form == WHOLE || !is_unlimited(access->group, dimid))
        nc_inq_dimlen(access->group, dimid, &length);
    access->stride[d] = access->form >= STRIDED && chance(40) ? 2 + (ptrdiff_t)below(2) : 1;
    access->start[d] = access->form == WHOLE || !length || chance(50) ? 0 : below(length);
    access->count[d] = (length - access->start[d] + access->stride[d] - 1) / access->stride[d];
    if (access->form == WHOLE)
        return;
    if (chance(30))
        access->count[d] = below(access->count[d] + 1);
    if (mistake())
        (chance(50) ? access->start : access->count)[d] += 1 + below(2);
    if (mistake() && chance(30))
        access->stride[d] = -(ptrdiff_t)below(2);
    if (access->form == ONE)
        access->count[d] = 1;
}

static struct access pick_access(int group, bool is_put)
{
    static const nc_type memory_types[] = {NC_UBYTE, NC_SHORT, NC_INT64, NC_FLOAT, NC_DOUBLE};
    struct access access = {group, pick_variable(group), 0, below(FORMS), NC_INT, .values = 1};
    int dimids[MAX_RANK], quantized = 0;
    bool transposes = chance(50);

    nc_inq_var(group, access.varid, NULL, &access.type, &access.rank, dimids, NULL);
    /* The library asserts when it converts a quantized value to an integer. */
    nc_inq_var_quantize(group, access.varid, &quantized, NULL);
    access.converts = access.type < NC_STRING && access.type != NC_CHAR ? chance(50) : mistake();
    access.converts &= is_put || (!quantized && access.type < NC_STRING);
    if (access.converts)
        access.type = memory_types[below(5)];
    /* Its mapped calls take a string for a number. */
    if (access.form == MAPPED && access.type == NC_STRING)
        access.form = STRIDED;
    for (int d = 0; d < access.rank; d++)
        pick_range(&access, d, dimids[d], is_put);
    for (int i = 0; i < access.rank; i++) {
        int d = transposes ? i : access.rank - 1 - i;

        access.map[d] = (ptrdiff_t)access.values;
        access.values *= access.count[d];
    }
    /* The library does these one value at a time. */
    if (access.form >= STRIDED && access.values > 20000)
        access.form = ARRAY;
    NOTE("var %d, form %d, type %d:", access.varid, access.form, access.type);
    for (int d = 0; d < access.rank; d++)
        NOTE(" %zu+%zu*%td", access.start[d], access.count[d], access.stride[d]);
    NOTE("\n");
    return access;
}

#define BY_FORM(verb, suffix)                                                                      \
    (a->form == WHOLE   ? nc_##verb##_var##suffix(a->group, a->varid, values)                      \
     : a->form == ONE   ? nc_##verb##_var1##suffix(a->group, a->varid, a->start, values)           \
     : a->form == ARRAY ? nc_##verb##_vara##suffix(a->group, a->varid, a->start, a->count, values) \
     : a->form == STRIDED                                                                          \
         ? nc_##verb##_vars##suffix(a->group, a->varid, a->start, a->count, a->stride, values)     \
         : nc_##verb##_varm##suffix(a->group, a->varid, a->start, a->count, a->stride, a->map,     \
                                    values))

#define BY_TYPE(verb)                                                                              \
    (!a->converts          ? BY_FORM(verb, )                                                       \
     : a->type == NC_UBYTE ? BY_FORM(verb, _uchar)                                                 \
     : a->type == NC_SHORT ? BY_FORM(verb, _short)                                                 \
     : a->type == NC_INT64 ? BY_FORM(verb, _longlong)                                              \
     : a->type == NC_FLOAT ? BY_FORM(verb, _float)                                                 \
                           : BY_FORM(verb, _double))

static int put(const struct access *a, const void *values)
{
    return BY_TYPE(put);
}

static int get(const struct access *a, void *values)
{
    return BY_TYPE(get);
}

void put_something(void)
{
    struct access access = pick_access(pick_group(), true);
    void *values = make_values(access.type, access.values, chance(20));

    CALL(put(&access, values));
    nc_reclaim_data_all(access.group, access.type, values, access.values);
}

void get_something(int group)
{
    struct access access = pick_access(group, false);
    int dimids[MAX_RANK];
    void *values = calloc(access.values + 1, 16);

    /* The library leaves memory unset where a variable is shorter than such a dimension. */
    nc_inq_vardimid(group, access.varid, dimids);
    bool is_defined = true;
    for (int d = 0; d < access.rank; d++)
        if (is_netcdf4() && is_unlimited(group, dimids[d]) &&
            (access.rank > 1 || access.stride[d] != 1))
            is_defined = false;
    if (!is_defined && (access.converts || access.type >= NC_STRING)) {
        free(values);
        return;
    }
    if (CALL(get(&access, values)) == NC_NOERR)
        log_values(access.type, values, access.values);
    nc_reclaim_data_all(group, access.type, values, access.values);
}
