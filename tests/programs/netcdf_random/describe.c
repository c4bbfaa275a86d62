#include "tests/programs/netcdf_random/steps.h"

#include <netcdf_filter.h>
#include <stdlib.h>

static void note_ids(const char *what, int count, const int *ids)
{
    NOTE("%s:", what);
    for (int i = 0; i < count; i++)
        NOTE(" %d", ids[i]);
    NOTE("\n");
}

static void describe_attributes(int group, int varid, int count)
{
    for (int number = 0; number < count; number++) {
        char name[NC_MAX_NAME + 1] = "";
        nc_type type = NC_INT;
        size_t length = 0;
        int id = -1;

        CALL(nc_inq_attname(group, varid, number, name));
        CALL(nc_inq_attid(group, varid, name, &id));
        CALL(nc_inq_att(group, varid, name, &type, &length));
        NOTE("attribute %d %s\n", id, name);
        void *values = calloc(length + 1, 16);
        if (!CALL(nc_get_att(group, varid, name, values)))
            log_values(type, values, length);
        nc_reclaim_data_all(group, type, values, length);
    }
}

static void describe_storage(int group, int varid, nc_type type)
{
    size_t chunks[MAX_RANK] = {0}, filter_count = 0;
    unsigned filters[MAX_IDS];
    int storage = -1, shuffle = -1, deflate = -1, level = -1, endian = -1, mode = -1, no_fill = -1;
    int64_t fill[2] = {0};

    CALL(nc_inq_var_chunking(group, varid, &storage, chunks));
    CALL(nc_inq_var_deflate(group, varid, &shuffle, &deflate, &level));
    CALL(nc_inq_var_endian(group, varid, &endian));
    CALL(nc_inq_var_quantize(group, varid, &mode, NULL));
    CALL(nc_inq_var_filter_ids(group, varid, &filter_count, filters));
    CALL(nc_inq_var_fill(group, varid, &no_fill, type < NC_STRING ? fill : NULL));
    NOTE("storage %d %zu %zu %zu %zu, filters %d %d %d %zu, endian %d, quantize %d, fill %d %llx\n",
         storage, chunks[0], chunks[1], chunks[2], chunks[3], shuffle, deflate, level, filter_count,
         endian, mode, no_fill, (unsigned long long)fill[0]);
}

static void describe_variable(int group, int varid)
{
    char name[NC_MAX_NAME + 1] = "";
    int rank = 0, dimids[MAX_RANK], attributes = 0, id = -1;
    nc_type type = NC_NAT;

    CALL(nc_inq_var(group, varid, name, &type, &rank, dimids, &attributes));
    CALL(nc_inq_varid(group, name, &id));
    NOTE("variable %d of type %d, ", id, type);
    note_ids(name, rank, dimids);
    describe_storage(group, varid, type);
    describe_attributes(group, varid, attributes);
}

static void describe_dims(int group)
{
    int count = 0, ids[MAX_IDS];

    CALL(nc_inq_unlimdims(group, &count, ids));
    note_ids("unlimited", count, ids);
    CALL(nc_inq_dimids(group, &count, ids, 0));
    for (int i = 0; i < count; i++) {
        char name[NC_MAX_NAME + 1] = "";
        size_t length = 0;

        CALL(nc_inq_dim(group, ids[i], name, &length));
        NOTE("dim %d %s of %zu\n", ids[i], name, length);
    }
}

void describe_group(int group)
{
    char path[1024] = "", name[1024] = "";
    int format = 0, extended = 0, mode = 0, variables = 0, attributes = 0, unlimited = 0;
    int count = 0, ids[MAX_IDS];

    CALL(nc_inq_path(group, NULL, path));
    CALL(nc_inq_grpname_full(group, NULL, name));
    CALL(nc_inq_format(group, &format));
    CALL(nc_inq_format_extended(group, &extended, &mode));
    CALL(nc_inq(group, NULL, &variables, &attributes, &unlimited));
    NOTE("%s%s: format %d %d, mode %x, unlimited %d\n", path, name, format, extended, mode,
         unlimited);
    describe_dims(group);
    CALL(nc_inq_typeids(group, &count, ids));
    note_ids("types", count, ids);
    describe_attributes(group, NC_GLOBAL, attributes);
    for (int varid = 0; varid < variables; varid++)
        describe_variable(group, varid);
    CALL(nc_inq_grps(group, &count, ids));
    note_ids("groups", count, ids);
    for (int i = 0; i < count; i++)
        describe_group(ids[i]);
}
