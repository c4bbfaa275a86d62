#include "shim/netcdf/table.h"

#include "shim/client.h"
#include "shim/netcdf/access.h"
#include "shim/netcdf/metadata.h"
#include "shim/netcdf/send.h"
#include "shim/netcdf/shadow.h"

/* A call that has asked, as a read does, was slow for another reason than its size. */
static void end_call(struct cfio_nc_dataset *dataset, enum cfio_series_call call, int64_t begin_ns)
{
    int64_t took_ns = cfio_call_end(begin_ns, cfio_stream_stats(dataset->stream));
    int64_t least_ns = (int64_t)dataset->put_bytes * CFIO_SERIES_NS_PER_BYTE;

    if (!begin_ns)
        return;
    cfio_nc_pace_note(&dataset->pace, begin_ns,
                      CFIO_SERIES_SAMPLE(call, .took_ns = dataset->has_asked ? 0 : took_ns,
                                         .least_direct_ns = least_ns));
    dataset->put_bytes = 0;
    dataset->has_asked = false;
}

static int handle(int ncid, enum cfio_nc_op op, struct cfio_nc_arg *args)
{
    struct cfio_nc_dataset *dataset = cfio_nc_dataset_find(ncid);
    struct cfio_nc_call call = {op, ncid & CFIO_NC_GROUP_MASK, NC_NOERR, args};
    enum cfio_nc_class class = cfio_nc_signatures[op].class;
    int status = dataset ? cfio_nc_dataset_failure(dataset) : NC_EBADID;

    if (status)
        return status;
    if (class == CFIO_NC_CLASS_LOCAL)
        return cfio_nc_invoke(dataset->shadow, &call);
    if (class == CFIO_NC_CLASS_INQUIRY)
        return cfio_nc_inquire(dataset, &call);
    int64_t begin_ns = cfio_call_begin();
    status = cfio_nc_change(dataset, &call);
    end_call(dataset, op == CFIO_NC_SYNC ? CFIO_SERIES_COMMIT : CFIO_SERIES_DEFINE, begin_ns);
    return status;
}

#include "common/netcdf/wrappers.inc"

static int end(struct cfio_nc_dataset *dataset, enum cfio_nc_op how)
{
    struct cfio_file_stats *stats = cfio_stream_stats(dataset->stream);
    struct cfio_nc_pace pace = dataset->pace;
    int64_t begin_ns = cfio_call_begin();
    int status = cfio_nc_dataset_end(dataset, how);

    cfio_nc_pace_note(
        &pace, begin_ns,
        CFIO_SERIES_SAMPLE(CFIO_SERIES_COMMIT, .took_ns = cfio_call_end(begin_ns, stats)));
    return status;
}

/* A NetCDF-4 dataset stays open if its close cannot write the definitions, so they go first. */
static int write_definitions(struct cfio_nc_dataset *dataset)
{
    if (cfio_nc_is_classic(dataset) || cfio_nc_dataset_failure(dataset))
        return NC_NOERR;
    int64_t begin_ns = cfio_call_begin();
    int status = NC_NOERR;

    if (!cfio_nc_shadow_can_close(dataset)) {
        status = wrap__enddef(dataset->self.ncid, 0, 1, 0, 1);
        if (status == NC_ENOTINDEFINE)
            status = cfio_nc_ask(dataset, &(struct cfio_nc_call){.op = CFIO_NC_SYNC});
    }
    cfio_call_end(begin_ns, cfio_stream_stats(dataset->stream));
    return cfio_nc_dataset_failure(dataset) ? NC_NOERR : status;
}

static int wrap_close(int ncid, void *memory)
{
    struct cfio_nc_dataset *dataset = cfio_nc_dataset_find(ncid);

    if (!dataset)
        return NC_EBADID;
    /* A group cannot be closed. The shadow says so. */
    if (ncid & CFIO_NC_GROUP_MASK)
        return dataset->shadow.table->close(ncid, memory);
    int status = write_definitions(dataset);
    return status ? status : end(dataset, CFIO_NC_CLOSE);
}

/* A dataset whose close failed is gone, but the program may still abort it. */
static int wrap_abort(int ncid)
{
    struct cfio_nc_dataset *dataset = cfio_nc_dataset_find(ncid);

    return dataset ? end(dataset, CFIO_NC_ABORT) : NC_NOERR;
}

static int access_data(int ncid, struct cfio_nc_access access)
{
    struct cfio_nc_dataset *dataset = cfio_nc_dataset_find(ncid);
    int status = dataset ? cfio_nc_dataset_failure(dataset) : NC_EBADID;

    if (status)
        return status;
    int64_t begin_ns = cfio_call_begin();
    access.dataset = dataset;
    access.group = ncid & CFIO_NC_GROUP_MASK;
    status = cfio_nc_access(&access);
    end_call(dataset, CFIO_SERIES_WRITE, begin_ns);
    return status;
}

#define ACCESS(op_, form_, stride_, map_)                                                          \
    access_data(ncid, (struct cfio_nc_access){.op = (op_),                                         \
                                              .form = (form_),                                     \
                                              .varid = varid,                                      \
                                              .slab = {0, start, count, (stride_), (map_)},        \
                                              .values = (void *)values,                            \
                                              .type = type})

static int wrap_get_vara(int ncid, int varid, const size_t *start, const size_t *count,
                         void *values, nc_type type)
{
    return ACCESS(CFIO_NC_GET, CFIO_NC_FORM_ARRAY, NULL, NULL);
}

static int wrap_put_vara(int ncid, int varid, const size_t *start, const size_t *count,
                         const void *values, nc_type type)
{
    return ACCESS(CFIO_NC_PUT, CFIO_NC_FORM_ARRAY, NULL, NULL);
}

static int wrap_get_vars(int ncid, int varid, const size_t *start, const size_t *count,
                         const ptrdiff_t *stride, void *values, nc_type type)
{
    return ACCESS(CFIO_NC_GET, CFIO_NC_FORM_STRIDED, stride, NULL);
}

static int wrap_put_vars(int ncid, int varid, const size_t *start, const size_t *count,
                         const ptrdiff_t *stride, const void *values, nc_type type)
{
    return ACCESS(CFIO_NC_PUT, CFIO_NC_FORM_STRIDED, stride, NULL);
}

static int wrap_get_varm(int ncid, int varid, const size_t *start, const size_t *count,
                         const ptrdiff_t *stride, const ptrdiff_t *map, void *values, nc_type type)
{
    return ACCESS(CFIO_NC_GET, CFIO_NC_FORM_MAPPED, stride, map);
}

static int wrap_put_varm(int ncid, int varid, const size_t *start, const size_t *count,
                         const ptrdiff_t *stride, const ptrdiff_t *map, const void *values,
                         nc_type type)
{
    return ACCESS(CFIO_NC_PUT, CFIO_NC_FORM_MAPPED, stride, map);
}

/* The library never creates or opens through the table of a handle. */
#define TABLE(model_)                                                                              \
    {                                                                                              \
        .model = (model_), .dispatch_version = NC_DISPATCH_VERSION, .close = wrap_close,           \
        .abort = wrap_abort, .get_vara = wrap_get_vara, .put_vara = wrap_put_vara,                 \
        .get_vars = wrap_get_vars, .put_vars = wrap_put_vars, .get_varm = wrap_get_varm,           \
        .put_varm = wrap_put_varm, WRAPPERS                                                        \
    }

const NC_Dispatch *cfio_nc_table(int model)
{
    static const NC_Dispatch classic = TABLE(NC_FORMATX_NC3), netcdf4 = TABLE(NC_FORMATX_NC_HDF5);

    return model == NC_FORMATX_NC3 ? &classic : &netcdf4;
}
