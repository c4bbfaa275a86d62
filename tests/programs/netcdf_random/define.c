#include "tests/programs/netcdf_random/steps.h"

#include <stdlib.h>

/* Few names, so that they clash. Dimensions and variables share some, as coordinates do. */
static const char *pick_name(char letter)
{
    static char names[2][NC_MAX_NAME];
    static int turn;
    char *name = names[turn ^= 1];

    if (mistake())
        return chance(50) ? "bad/name" : "";
    int number = (int)below(run.mistakes ? 20 : 100000);
    snprintf(name, NC_MAX_NAME, "%c%d%s", letter, number, chance(10) ? "_e\xcc\x81" : "");
    return name;
}

int pick_group(void)
{
    int group = run.root, count, children[MAX_IDS];

    while (!nc_inq_grps(group, &count, children) && count && chance(40))
        group = children[below((size_t)count)];
    return group;
}

int pick_variable(int group)
{
    int count = 0;

    nc_inq_nvars(group, &count);
    return !count || mistake() ? count : (int)below((size_t)count);
}

nc_type pick_number_type(void)
{
    bool has_all = is_enhanced() || run.format == NC_FORMAT_CDF5 || mistake();
    nc_type type = NC_BYTE + (int)below(has_all ? NC_UINT64 : NC_DOUBLE);

    return type == NC_CHAR ? NC_FLOAT : type;
}

static nc_type pick_type(void)
{
    int count = 0, types[MAX_IDS];

    if (is_enhanced() && run.is_fancy && chance(30)) {
        nc_inq_typeids(run.root, &count, types);
        return count && chance(70) ? types[below((size_t)count)] : NC_STRING;
    }
    return chance(10) ? NC_CHAR : pick_number_type();
}

static void define_dim(int group)
{
    int id = -1, unlimited = -1;
    size_t length = run.is_large && chance(60) ? 200 + below(500) : 1 + below(6);

    nc_inq_unlimdim(group, &unlimited);
    if ((unlimited < 0 || is_enhanced() || mistake()) && chance(35))
        length = NC_UNLIMITED;
    CALL(nc_def_dim(group, pick_name('d'), length, &id));
    NOTE("dim %d of %zu\n", id, length);
}

static void define_storage(int group, int varid, int rank, const size_t *shape, nc_type type)
{
    size_t chunks[MAX_RANK], halves[MAX_RANK];
    int dimids[MAX_RANK], unlimited = 0;

    nc_inq_vardimid(group, varid, dimids);
    for (int d = 0; d < rank; d++) {
        unlimited += is_unlimited(group, dimids[d]);
        halves[d] = shape[d] / 2 + 1;
    }
    for (int d = 0; d < rank; d++)
        chunks[d] = shape[d] / 4 + 1 + below(shape[d] * 3 / 4 + 1 - (shape[d] > 1)) + 9 * mistake();
    /* The default chunks of several unlimited dimensions are too large for a quick test. */
    if (unlimited > 1)
        CALL(nc_def_var_chunking(group, varid, NC_CHUNKED, halves));
    if ((rank || mistake()) && chance(40))
        CALL(nc_def_var_chunking(group, varid, mistake() ? NC_CONTIGUOUS : NC_CHUNKED, chunks));
    if ((rank || mistake()) && type < NC_STRING && chance(30))
        CALL(nc_def_var_deflate(group, varid, chance(50), 1, mistake() ? 12 : 1));
    if (rank && type < NC_STRING && chance(10))
        CALL(nc_def_var_fletcher32(group, varid, 1));
    if ((type == NC_INT || mistake()) && chance(30))
        CALL(nc_def_var_endian(group, varid, NC_ENDIAN_BIG));
    if (type == NC_DOUBLE && is_enhanced() && chance(40))
        CALL(nc_def_var_quantize(group, varid, 1 + (int)below(3), mistake() ? 99 : 3));
}

static void define_fill(int group, int varid, nc_type type)
{
    int class = 0;
    void *fill = make_values(type, 1, false);

    nc_inq_user_type(group, type, NULL, NULL, NULL, NULL, &class);
    if (type < NC_STRING || class == NC_ENUM)
        CALL(nc_def_var_fill(group, varid, !is_netcdf4() && chance(30), fill));
    nc_reclaim_data_all(group, type, fill, 1);
}

static void define_variable(int group)
{
    int count = 0, all[MAX_IDS], dimids[MAX_RANK], id = -1, rank = 0, unlimited = -1;
    size_t shape[MAX_RANK], values = 1;
    char name[NC_MAX_NAME + 1];
    nc_type type = pick_type();

    nc_inq_dimids(group, &count, all, 1);
    nc_inq_unlimdim(group, &unlimited);
    for (size_t tries = count ? below(MAX_RANK + 1) : 0; tries; tries--) {
        dimids[rank] = all[below((size_t)count)];
        nc_inq_dimlen(group, dimids[rank], &shape[rank]);
        size_t planned = values * (shape[rank] ? shape[rank] : 4);

        if (planned > (type < NC_STRING ? 600000 : 2000) ||
            (rank && dimids[rank] == unlimited && !is_enhanced() && !mistake()))
            continue;
        /* The library cannot read strings that are missing along an inner dimension. */
        if (rank && type >= NC_STRING && is_unlimited(group, dimids[rank]))
            continue;
        values = planned;
        rank++;
    }
    snprintf(name, sizeof name, "%s", pick_name('v'));
    /* A late coordinate, too, can damage a NetCDF-4 file. */
    if (rank == 1 && type < NC_STRING && (run.is_new || !is_netcdf4()) && chance(30))
        nc_inq_dimname(group, dimids[0], name);
    if (rank && mistake())
        dimids[0] = 999;
    int status = CALL(nc_def_var(group, name, type, rank, dimids, &id));
    NOTE("var %d of type %d and rank %d\n", id, type, rank);
    if (!status && (is_netcdf4() || mistake()))
        define_storage(group, id, rank, shape, type);
    /* An enumeration's default fill value is not a member, and ncdump refuses it. */
    if (!status && (type < NC_STRING ? chance(25) : type > NC_STRING))
        define_fill(group, id, type);
}

static void define_attribute(int group)
{
    int varid = chance(30) ? NC_GLOBAL : pick_variable(group);
    nc_type type = pick_type();
    size_t count = chance(3) && type < NC_STRING ? 9000 : below(5);
    char name[16];

    snprintf(name, sizeof name, "a%zu", below(6));
    if (mistake() && !nc_inq_vartype(group, varid, &type) && type < NC_STRING) {
        snprintf(name, sizeof name, "_FillValue");
        count = 1;
    }
    if (type < NC_STRING && type != NC_CHAR && chance(30)) {
        double *values = make_values(NC_DOUBLE, count, mistake());

        CALL(nc_put_att_double(group, varid, name, type, count, values));
        free(values);
    } else {
        void *values = make_values(type, count += type >= NC_STRING, false);

        CALL(nc_put_att(group, varid, mistake() ? "bad/name" : name, type, count, values));
        nc_reclaim_data_all(group, type, values, count);
    }
}

static void define_type(void)
{
    nc_type id = NC_NAT;
    const char *name = pick_name('t');

    switch (below(4)) {
    case 0:
        CALL(nc_def_vlen(run.root, name, pick_number_type(), &id));
        break;
    case 1:
        CALL(nc_def_opaque(run.root, 1 + below(12), name, &id));
        break;
    case 2:
        if (!CALL(nc_def_enum(run.root, NC_SHORT, name, &id))) {
            CALL(nc_insert_enum(run.root, id, "off", &(short){0}));
            CALL(nc_insert_enum(run.root, id, "on", &(short){7}));
        }
        break;
    default:
        if (!CALL(nc_def_compound(run.root, 16, name, &id))) {
            CALL(nc_insert_compound(run.root, id, "first", 0, NC_INT64));
            CALL(nc_insert_compound(run.root, id, "second", 8, chance(50) ? NC_STRING : NC_DOUBLE));
        }
    }
    NOTE("type %d\n", id);
}

static void rename_something(int group)
{
    int varid = pick_variable(group), count = 0, dimids[MAX_IDS];
    char name[NC_MAX_NAME + 1] = "none", var_name[NC_MAX_NAME + 1] = "";
    /* NetCDF-4 damages a file when a dimension or coordinate that is in it changes its name. */
    bool spares_dims = is_netcdf4() && !run.is_new;

    nc_inq_varname(group, varid, var_name);
    nc_inq_attname(group, varid, 0, name);
    nc_inq_dimids(group, &count, dimids, 0);
    if (chance(25) && !(spares_dims && var_name[0] != 'v'))
        CALL(nc_rename_var(group, varid, pick_name('w')));
    else if (chance(30) && count && !spares_dims)
        CALL(nc_rename_dim(group, dimids[below((size_t)count)], pick_name('e')));
    else if (name[0] == '_')
        return;
    else if (chance(50))
        CALL(nc_rename_att(group, varid, name, pick_name('b')));
    else
        CALL(nc_del_att(group, varid, name));
}

void define_something(void)
{
    int group = pick_group(), dims = 0, id = 0;
    size_t choice = below(run.is_fancy ? 100 : 80);

    nc_inq_ndims(run.root, &dims);
    if (choice < 12 || dims < 2) {
        define_dim(group);
    } else if (choice < 50) {
        define_variable(group);
    } else if (choice < 80) {
        define_attribute(group);
    } else if (choice < 88) {
        rename_something(group);
    } else if (choice < 95 && (is_enhanced() || mistake())) {
        define_type();
    } else if (is_enhanced() || mistake()) {
        CALL(nc_def_grp(group, pick_name('g'), &id));
        NOTE("group %d\n", id);
    }
}
