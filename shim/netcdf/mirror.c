#include "shim/netcdf/mirror.h"

#include "common/netcdf/values.h"

#include <stdlib.h>
#include <string.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (!status)                                                                               \
            status = (call);                                                                       \
    } while (0)

/* One group of the source and of the shadow. */
struct mirror {
    struct cfio_nc_dataset *dataset;
    const NC_Dispatch *from, *to;
    int source, shadow;
};

static struct mirror in_group(struct mirror mirror, int group)
{
    mirror.source = (mirror.source & ~CFIO_NC_GROUP_MASK) | group;
    mirror.shadow = (mirror.shadow & ~CFIO_NC_GROUP_MASK) | group;
    return mirror;
}

static int same_id(int id, int expected)
{
    return id == expected ? NC_NOERR : NC_EINTERNAL;
}

/* Groups are numbered from zero, each after its parent. */
static int copy_groups(struct mirror root, int *groups)
{
    int status = NC_NOERR;

    *groups = 1;
    for (int group = 0; group < *groups && !status; group++) {
        struct mirror mirror = in_group(root, group);
        char name[NC_MAX_NAME + 1];
        int children = 0, parent = 0, id = 0;

        TRY(root.from->inq_grps(mirror.source, &children, NULL));
        *groups += children;
        if (group == 0)
            continue;
        TRY(root.from->inq_grpname(mirror.source, name));
        TRY(root.from->inq_grp_parent(mirror.source, &parent));
        TRY(root.to->def_grp(in_group(root, parent & CFIO_NC_GROUP_MASK).shadow, name, &id));
        TRY(same_id(id, mirror.shadow));
    }
    return status;
}

static int copy_field(struct mirror mirror, nc_type compound, int field)
{
    char name[NC_MAX_NAME + 1];
    int shape[NC_MAX_VAR_DIMS], rank;
    size_t offset;
    nc_type type;
    int status = mirror.from->inq_compound_field(mirror.source, compound, field, name, &offset,
                                                 &type, &rank, shape);

    TRY(mirror.to->insert_array_compound(mirror.shadow, compound, name, offset, type, rank, shape));
    return status;
}

static int copy_member(struct mirror mirror, nc_type type, int member)
{
    char name[NC_MAX_NAME + 1];
    int64_t value;
    int status = mirror.from->inq_enum_member(mirror.source, type, member, name, &value);

    TRY(mirror.to->insert_enum(mirror.shadow, type, name, &value));
    return status;
}

static int copy_type(struct mirror mirror, nc_type type)
{
    const NC_Dispatch *to = mirror.to;
    char name[NC_MAX_NAME + 1];
    size_t bytes, members = 0;
    nc_type base, id = NC_NAT;
    int class = 0;
    int status =
        mirror.from->inq_user_type(mirror.source, type, name, &bytes, &base, &members, &class);

    TRY(class == NC_COMPOUND ? to->def_compound(mirror.shadow, bytes, name, &id)
        : class == NC_ENUM   ? to->def_enum(mirror.shadow, base, name, &id)
        : class == NC_VLEN   ? to->def_vlen(mirror.shadow, name, base, &id)
                             : to->def_opaque(mirror.shadow, bytes, name, &id));
    TRY(same_id(id, type));
    for (int i = 0; (size_t)i < members; i++)
        TRY(class == NC_ENUM ? copy_member(mirror, type, i) : copy_field(mirror, type, i));
    return status;
}

static int list_types(struct mirror mirror, int *count, int *ids)
{
    return mirror.from->inq_typeids(mirror.source, count, ids);
}

static int list_dims(struct mirror mirror, int *count, int *ids)
{
    return mirror.from->inq_dimids(mirror.source, count, ids, false);
}

static int list_unlimited_dims(struct mirror mirror, int *count, int *ids)
{
    return mirror.from->inq_unlimdims(mirror.source, count, ids);
}

struct item {
    int id, group;
};

static int compare_items(const void *a, const void *b)
{
    return ((const struct item *)a)->id - ((const struct item *)b)->id;
}

typedef int list_fn(struct mirror mirror, int *count, int *ids);

/* Gives the types or dimensions of all groups, in the order of their groups and lists. */
static int list_all(struct mirror root, int groups, list_fn *list, struct cfio_nc_buffer *items)
{
    int status = NC_NOERR;

    for (int group = 0; group < groups && !status; group++) {
        int count = 0;

        TRY(list(in_group(root, group), &count, NULL));
        int *ids = calloc((size_t)count + 1, sizeof *ids);
        TRY(ids ? list(in_group(root, group), &count, ids) : NC_ENOMEM);
        for (int i = 0; i < count; i++)
            TRY(cfio_nc_buffer_append(items, &(struct item){ids[i], group}, sizeof(struct item)));
        free(ids);
    }
    return status;
}

/* Ids run through the whole file, in the order of definition. */
static int for_each(struct mirror root, int groups, list_fn *list,
                    int (*visit)(struct mirror mirror, int id))
{
    struct cfio_nc_buffer listed = {0};
    int status = list_all(root, groups, list, &listed);
    struct item *items = (struct item *)listed.data;
    size_t count = listed.bytes / sizeof *items;

    if (count)
        qsort(items, count, sizeof *items, compare_items);
    for (size_t i = 0; i < count; i++)
        TRY(visit(in_group(root, items[i].group), items[i].id));
    cfio_nc_buffer_free(&listed);
    return status;
}

static int learn_dim(struct mirror mirror, int dimid)
{
    struct cfio_nc_dim dim = {.group = mirror.source & CFIO_NC_GROUP_MASK};
    int status = mirror.from->inq_dim(mirror.source, dimid, NULL, &dim.length);

    TRY(cfio_nc_dataset_add_dim(mirror.dataset, dimid, dim));
    return status;
}

static int learn_unlimited_dim(struct mirror mirror, int dimid)
{
    struct cfio_nc_dim *dim = cfio_nc_dataset_dim(mirror.dataset, dimid);

    if (dim)
        dim->is_unlimited = true;
    return dim ? NC_NOERR : NC_EBADDIM;
}

static int copy_dim(struct mirror mirror, int dimid)
{
    const struct cfio_nc_dim *dim = cfio_nc_dataset_dim(mirror.dataset, dimid);
    char name[NC_MAX_NAME + 1];
    int id = -1, status = mirror.from->inq_dim(mirror.source, dimid, name, NULL);

    TRY(mirror.to->def_dim(mirror.shadow, name, dim->is_unlimited ? NC_UNLIMITED : dim->length,
                           &id));
    TRY(same_id(id, dimid));
    return status;
}

/* An open can list a group's unlimited dimensions in another order than that of their ids. */
static int check_unlimited_order(struct mirror root, int groups)
{
    struct mirror of_shadow = {.from = root.to, .source = root.shadow};
    struct cfio_nc_buffer real = {0}, shadow = {0};
    int status = list_all(root, groups, list_unlimited_dims, &real);

    TRY(list_all(of_shadow, groups, list_unlimited_dims, &shadow));
    if (real.bytes != shadow.bytes ||
        (real.bytes && memcmp(real.data, shadow.data, real.bytes) != 0))
        status = NC_EINTERNAL;
    cfio_nc_buffer_free(&real);
    cfio_nc_buffer_free(&shadow);
    return status;
}

static int copy_attribute(struct mirror mirror, int varid, int number)
{
    char name[NC_MAX_NAME + 1];
    struct cfio_nc_layout layout;
    nc_type type;
    size_t length;
    int status = mirror.from->inq_attname(mirror.source, varid, number, name);

    TRY(mirror.from->inq_att(mirror.source, varid, name, &type, &length));
    TRY(cfio_nc_layout_make(&layout, mirror.dataset->shadow, type));
    if (status)
        return status;
    void *values = calloc(length + 1, layout.bytes);
    TRY(values ? mirror.from->get_att(mirror.source, varid, name, values, type) : NC_ENOMEM);
    TRY(mirror.to->put_att(mirror.shadow, varid, name, type, length, values, type));
    if (values)
        cfio_nc_reclaim(&layout, values, length);
    free(values);
    cfio_nc_layout_free(&layout);
    return status;
}

static int copy_attributes(struct mirror mirror, int varid, int count)
{
    int status = NC_NOERR;

    for (int number = 0; number < count; number++)
        TRY(copy_attribute(mirror, varid, number));
    return status;
}

static int copy_filter(struct mirror mirror, int varid, unsigned filter)
{
    size_t count = 0;
    int status = mirror.from->inq_var_filter_info(mirror.source, varid, filter, &count, NULL);
    unsigned *parameters = calloc(count + 1, sizeof *parameters);

    TRY(parameters
            ? mirror.from->inq_var_filter_info(mirror.source, varid, filter, &count, parameters)
            : NC_ENOMEM);
    TRY(mirror.to->def_var_filter(mirror.shadow, varid, filter, count, parameters));
    free(parameters);
    return status;
}

#define MAX_FILTERS 32 /* HDF5's limit */

static int copy_storage(struct mirror mirror, int varid)
{
    size_t chunks[NC_MAX_VAR_DIMS], filter_count = 0;
    unsigned filters[MAX_FILTERS];
    int storage, no_fill = 0, endian = NC_ENDIAN_NATIVE, quantize = NC_NOQUANTIZE, digits;
    int status = mirror.from->inq_var_all(mirror.source, varid, NULL, NULL, NULL, NULL, NULL, NULL,
                                          NULL, NULL, NULL, &storage, chunks, &no_fill, NULL,
                                          &endian, NULL, NULL, NULL);

    TRY(mirror.to->def_var_chunking(mirror.shadow, varid, storage, chunks));
    TRY(mirror.from->inq_var_filter_ids(mirror.source, varid, &filter_count, filters));
    for (size_t i = 0; i < filter_count; i++)
        TRY(copy_filter(mirror, varid, filters[i]));
    TRY(mirror.from->inq_var_quantize(mirror.source, varid, &quantize, &digits));
    if (quantize != NC_NOQUANTIZE)
        TRY(mirror.to->def_var_quantize(mirror.shadow, varid, quantize, digits));
    if (endian != NC_ENDIAN_NATIVE)
        TRY(mirror.to->def_var_endian(mirror.shadow, varid, endian));
    if (no_fill)
        TRY(mirror.to->def_var_fill(mirror.shadow, varid, no_fill, NULL));
    return status;
}

static int copy_variable(struct mirror mirror, int varid)
{
    char name[NC_MAX_NAME + 1];
    int dimids[NC_MAX_VAR_DIMS], rank, attributes = 0, id = -1;
    nc_type type;
    int status = mirror.from->inq_var_all(mirror.source, varid, name, &type, &rank, dimids,
                                          &attributes, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                                          NULL, NULL, NULL, NULL, NULL);

    TRY(mirror.to->def_var(mirror.shadow, name, type, rank, dimids, &id));
    TRY(same_id(id, varid));
    /* A rename can leave a name that is not in normal form, and a definition cannot. */
    TRY(mirror.from->inq_varid(mirror.source, name, &id));
    if (!cfio_nc_is_classic(mirror.dataset))
        TRY(copy_storage(mirror, varid));
    TRY(copy_attributes(mirror, varid, attributes));
    return status;
}

static int copy_contents(struct mirror mirror)
{
    int variables = 0, attributes = 0;
    int status = mirror.from->inq(mirror.source, NULL, &variables, &attributes, NULL);

    TRY(copy_attributes(mirror, NC_GLOBAL, attributes));
    for (int varid = 0; varid < variables; varid++)
        TRY(copy_variable(mirror, varid));
    return status;
}

static int copy_definitions(struct mirror root, int groups)
{
    int status = for_each(root, groups, list_dims, copy_dim);

    TRY(check_unlimited_order(root, groups));
    for (int group = 0; group < groups; group++)
        TRY(copy_contents(in_group(root, group)));
    TRY(root.to->_enddef(root.shadow, 0, 1, 0, 1));
    return status;
}

int cfio_nc_mirror(struct cfio_nc_dataset *dataset, struct cfio_nc_target source)
{
    struct mirror root = {dataset, source.table, dataset->self.table, source.ncid,
                          dataset->self.ncid};
    bool was_remote = dataset->is_remote;
    int groups;

    dataset->is_mirroring = true;
    int status = copy_groups(root, &groups);
    TRY(for_each(root, groups, list_dims, learn_dim));
    TRY(for_each(root, groups, list_unlimited_dims, learn_unlimited_dim));
    TRY(for_each(root, groups, list_types, copy_type));
    /* A remote dataset needs no more than that. */
    if (!was_remote)
        TRY(copy_definitions(root, groups));
    dataset->is_mirroring = false;
    dataset->is_defining = false;
    return !status && dataset->is_remote && !was_remote ? NC_EINTERNAL : status;
}
