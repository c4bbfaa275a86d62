#include "tests/unit/netcdf/mock.h"

#include "common/netcdf/message.h"
#include "common/netcdf/pack.h"
#include "common/netcdf/values.h"

#include <stdlib.h>
#include <string.h>

#define SET(result, value) ((result) ? (void)(*(result) = (value)) : (void)0)

/* NOLINTBEGIN(misc-unused-parameters): the table dictates them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int inq_var_all(int ncid, int varid, char *name, nc_type *type, int *rank, int *dimids,
                       int *atts, int *shuffle, int *deflate, int *level, int *checksum,
                       int *storage, size_t *chunks, int *no_fill, void *fill, int *endian,
                       unsigned *filter, size_t *count, unsigned *parameters)
{
    SET(type, varid ? MOCK_RECORD : NC_INT);
    SET(rank, varid ? 0 : 2);
    return NC_NOERR;
}

static int inq_att(int ncid, int varid, const char *name, nc_type *type, size_t *length)
{
    SET(type, MOCK_RECORD);
    SET(length, strlen(name) % 4);
    return NC_NOERR;
}

static int inq_user_type(int ncid, nc_type type, char *name, size_t *bytes, nc_type *base,
                         size_t *members, int *class)
{
    if (type != MOCK_LIST && type != MOCK_RECORD)
        return NC_EBADTYPE;
    SET(bytes, type == MOCK_LIST ? sizeof(nc_vlen_t) : sizeof(struct mock_record));
    SET(base, type == MOCK_LIST ? NC_STRING : NC_NAT);
    SET(members, type == MOCK_LIST ? 0 : 3);
    SET(class, type == MOCK_LIST ? NC_VLEN : NC_COMPOUND);
    return NC_NOERR;
}

static int inq_compound_field(int ncid, nc_type compound, int field, char *name, size_t *offset,
                              nc_type *type, int *rank, int *shape)
{
    SET(offset, field == 0   ? offsetof(struct mock_record, number)
                : field == 1 ? offsetof(struct mock_record, names)
                             : offsetof(struct mock_record, list));
    SET(type, field == 0 ? NC_INT : field == 1 ? NC_STRING : MOCK_LIST);
    SET(rank, field == 1);
    SET(shape, 2);
    return NC_NOERR;
}

static int list(int ncid, int *count, int *ids)
{
    SET(count, 3);
    return NC_NOERR;
}

static int inq_dimids(int ncid, int *count, int *ids, int parents)
{
    return list(ncid, count, ids);
}

static int inq_grpname_full(int ncid, size_t *length, char *name)
{
    SET(length, 1);
    return NC_NOERR;
}

static int inq_var_filter_ids(int ncid, int varid, size_t *count, unsigned *ids)
{
    return NC_ENOTVAR;
}

static int inq_var_filter_info(int ncid, int varid, unsigned id, size_t *count, unsigned *values)
{
    return NC_ENOFILTER;
}

/* NOLINTEND(misc-unused-parameters) */

static const NC_Dispatch table = {
    .inq_var_all = inq_var_all,
    .inq_att = inq_att,
    .inq_user_type = inq_user_type,
    .inq_compound_field = inq_compound_field,
    .inq_unlimdims = list,
    .inq_grps = list,
    .inq_varids = list,
    .inq_typeids = list,
    .inq_dimids = inq_dimids,
    .inq_grpname_full = inq_grpname_full,
    .inq_var_filter_ids = inq_var_filter_ids,
    .inq_var_filter_info = inq_var_filter_info,
};

const struct cfio_nc_target mock_dataset = {&table, 1 << CFIO_NC_GROUP_BITS};

static void read_all(const struct cfio_nc_arg *arg)
{
    struct cfio_nc_layout layout;
    struct cfio_nc_buffer copy = {0};

    if (!arg->wire || cfio_nc_layout_make(&layout, mock_dataset, arg->type))
        return;
    (void)cfio_nc_flatten(&layout, arg->data, arg->count, &copy);
    cfio_nc_buffer_free(&copy);
    cfio_nc_layout_free(&layout);
}

/* A get can be of any size, and the real server does try to allocate it. */
static bool is_huge_get(const struct cfio_nc_call *call)
{
    const struct cfio_nc_arg *count = &call->args[CFIO_NC_GET_COUNT];

    for (size_t d = 0; call->op == CFIO_NC_GET && d < count->wire_bytes / sizeof(size_t); d++)
        if (((const size_t *)count->wire)[d] > 100)
            return true;
    return false;
}

static int take(void *calls, const void *message, size_t bytes, bool is_last)
{
    struct cfio_nc_arg args[CFIO_NC_MAX_ARGS];
    struct cfio_nc_call call = {.args = args};
    int status = cfio_nc_decode(message, bytes, &call);

    (void)is_last;
    if (status || is_huge_get(&call))
        return status;
    status = cfio_nc_unpack_request(mock_dataset, &call);
    for (int i = 0; !status && i < cfio_nc_signatures[call.op].count; i++)
        read_all(&args[i]);
    if (!status && cfio_nc_results_match(&call) && !cfio_nc_pack_answer(mock_dataset, &call))
        ++*(size_t *)calls;
    cfio_nc_release(mock_dataset, &call);
    return status;
}

int mock_serve(const void *bytes, size_t count, size_t record_bytes, size_t *calls)
{
    struct cfio_nc_buffer partial = {0};
    int status = NC_NOERR;

    *calls = 0;
    for (size_t done = 0; done < count && !status; done += record_bytes) {
        /* Memory of the exact size lets the sanitizer see a read past the end. */
        size_t length = MIN(record_bytes, count - done);
        void *record = memcpy(malloc(length), (const char *)bytes + done, length);

        status = cfio_nc_split(&partial, record, length, take, calls);
        free(record);
    }
    cfio_nc_buffer_free(&partial);
    return status;
}
