#include "shim/netcdf/doubt.h"

#include "common/netcdf/measure.h"
#include "common/netcdf/values.h"

#include <limits.h>
#include <netcdf_filter.h>
#include <string.h>

/* Sizes that no format refuses, with room for a classic header and its padding. */
#define SAFE_CDF1_BYTES      (2 * CFIO_GIB - 128 * CFIO_MIB)
#define SAFE_CDF2_BYTES      (4 * CFIO_GIB - 4)
#define SAFE_BYTES           ((size_t)1 << 48)
#define SAFE_PADDING_BYTES   (16 * CFIO_MIB)
#define SAFE_DIM_LENGTH      (INT_MAX - 3)
#define SAFE_ATTRIBUTE_COUNT (4 * CFIO_KIB)

/* Of the variable that a call has defined, or of one record of it. */
static size_t bytes_defined(const struct cfio_nc_dataset *dataset, const struct cfio_nc_arg *args)
{
    const int *dimids = args[CFIO_NC_DEF_VAR_DIMIDS].data;
    size_t bytes = cfio_nc_atomic_bytes((nc_type)args[CFIO_NC_DEF_VAR_TYPE].number);

    for (int d = 0; d < args[CFIO_NC_DEF_VAR_RANK].number; d++) {
        const struct cfio_nc_dim *dim = cfio_nc_dataset_dim(dataset, dimids[d]);

        if (!dim->is_unlimited)
            bytes = cfio_nc_times(bytes, dim->length);
    }
    return bytes;
}

static bool doubt_classic_var(struct cfio_nc_dataset *dataset, const struct cfio_nc_arg *args)
{
    size_t bytes = MIN(bytes_defined(dataset, args), SAFE_BYTES);

    dataset->variable_bytes = MIN(dataset->variable_bytes + bytes, SAFE_BYTES);
    if (dataset->format == NC_FORMAT_CLASSIC        ? dataset->variable_bytes > SAFE_CDF1_BYTES
        : dataset->format == NC_FORMAT_64BIT_OFFSET ? bytes > SAFE_CDF2_BYTES
                                                    : bytes == SAFE_BYTES)
        dataset->is_oversized = true;
    return bytes == SAFE_BYTES;
}

static bool doubt_classic_enddef(struct cfio_nc_dataset *dataset, const struct cfio_nc_arg *args)
{
    for (int i = 0; i < cfio_nc_signatures[CFIO_NC_ENDDEF].count; i++) {
        size_t bytes = (size_t)args[i].number;
        bool is_alignment = i == CFIO_NC_ENDDEF_V_ALIGN || i == CFIO_NC_ENDDEF_R_ALIGN;

        if (bytes > SAFE_PADDING_BYTES && !(is_alignment && bytes == NC_ALIGN_CHUNK))
            dataset->is_oversized = true;
    }
    return dataset->is_oversized;
}

/* The classic formats accept such an attribute, and then fail whichever call comes to fill. */
static bool has_unusable_fill(const struct cfio_nc_dataset *dataset, int varid)
{
    const NC_Dispatch *table = dataset->shadow.table;
    nc_type var_type, fill_type;
    size_t length;

    return !cfio_nc_inq_var(table, dataset->shadow.ncid, varid, &var_type, NULL, NULL) &&
           !table->inq_att(dataset->shadow.ncid, varid, "_FillValue", &fill_type, &length) &&
           (fill_type != var_type || length != 1);
}

static bool is_fill_name(const struct cfio_nc_arg *name)
{
    return name->data && !strcmp(name->data, "_FillValue");
}

static bool doubt_classic(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call)
{
    const struct cfio_nc_arg *args = call->args;

    if (!cfio_nc_took_effect(call->status))
        return call->op == CFIO_NC_DEF_DIM &&
               (size_t)args[CFIO_NC_DEF_DIM_LENGTH].number > SAFE_DIM_LENGTH;
    switch (call->op) {
    case CFIO_NC_DEF_DIM:
        return (size_t)args[CFIO_NC_DEF_DIM_LENGTH].number > SAFE_DIM_LENGTH;
    case CFIO_NC_DEF_VAR:
        return doubt_classic_var(dataset, args);
    case CFIO_NC_ENDDEF:
        return doubt_classic_enddef(dataset, args);
    case CFIO_NC_PUT_ATT:
    case CFIO_NC_RENAME_ATT:
        if (is_fill_name(&args[call->op == CFIO_NC_PUT_ATT ? CFIO_NC_PUT_ATT_NAME
                                                           : CFIO_NC_RENAME_ATT_NEW_NAME]) &&
            has_unusable_fill(dataset, (int)args[0].number))
            dataset->is_remote = true;
        return false;
    default:
        return false;
    }
}

/* A variable that shares a dimension's name needs no tricks if it is that one's coordinate. */
static bool has_plain_name(const struct cfio_nc_dataset *dataset, const struct cfio_nc_arg *args)
{
    int dimid;

    if (dataset->shadow.table->inq_dimid(dataset->shadow.ncid, args[CFIO_NC_DEF_VAR_NAME].data,
                                         &dimid))
        return true;
    return args[CFIO_NC_DEF_VAR_RANK].number == 1 &&
           *(const int *)args[CFIO_NC_DEF_VAR_DIMIDS].data == dimid;
}

/* Whether HDF5 is sure to accept a definition, and to give it back unchanged. */
static bool is_plain(const struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call)
{
    const struct cfio_nc_arg *args = call->args;

    switch (call->op) {
    case CFIO_NC_DEF_DIM:
        return (size_t)args[CFIO_NC_DEF_DIM_LENGTH].number <= SAFE_DIM_LENGTH &&
               dataset->shadow.table->inq_varid(dataset->shadow.ncid,
                                                args[CFIO_NC_DEF_DIM_NAME].data, &(int){0});
    case CFIO_NC_DEF_VAR:
        return args[CFIO_NC_DEF_VAR_TYPE].number < NC_STRING &&
               bytes_defined(dataset, args) < SAFE_BYTES && has_plain_name(dataset, args);
    case CFIO_NC_PUT_ATT:
        return args[CFIO_NC_PUT_ATT_FILE_TYPE].number <= NC_STRING &&
               (size_t)args[CFIO_NC_PUT_ATT_LENGTH].number <= SAFE_ATTRIBUTE_COUNT;
    case CFIO_NC_DEF_VAR_CHUNKING:
        return args[CFIO_NC_DEF_VAR_CHUNKING_STORAGE].number != NC_COMPACT;
    case CFIO_NC_DEF_VAR_FILL:
    case CFIO_NC_DEF_VAR_DEFLATE:
    case CFIO_NC_DEF_VAR_FLETCHER32:
    case CFIO_NC_DEF_VAR_ENDIAN:
    case CFIO_NC_SET_VAR_CHUNK_CACHE:
        return true;
    default:
        return false;
    }
}

static void note_unlimited_dims(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call)
{
    const int *dimids = call->args[CFIO_NC_DEF_VAR_DIMIDS].data;

    for (int d = 0; d < call->args[CFIO_NC_DEF_VAR_RANK].number; d++) {
        const struct cfio_nc_dim *dim = cfio_nc_dataset_dim(dataset, dimids[d]);

        if (!dim || !dim->is_unlimited)
            continue;
        /* A dimension's length counts only the variables in and below its group. */
        if (dim->group != 0 && dim->group != call->group)
            dataset->has_vague_lengths = true;
        if (!dataset->is_mirroring && (dim->length || dim->is_stale || dataset->has_vague_lengths))
            dataset->has_vague_chunks = true;
    }
}

/* The probe always fails, but for another reason once the variable exists in HDF5. */
static bool is_created(const struct cfio_nc_dataset *dataset, int group, int varid)
{
    return varid != NC_GLOBAL && dataset->shadow.table->def_var_quantize(
                                     dataset->shadow.ncid | group, varid, -1, 0) == NC_ELATEDEF;
}

static bool doubt_netcdf4(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call)
{
    const struct cfio_nc_arg *args = call->args;

    if (cfio_nc_signatures[call->op].class != CFIO_NC_CLASS_DEFINE)
        return false;
    if (!dataset->is_intricate && (call->status || !is_plain(dataset, call)))
        dataset->is_intricate = true;
    switch (call->op) {
    case CFIO_NC_DEF_VAR:
        if (!call->status)
            note_unlimited_dims(dataset, call);
        return false;
    case CFIO_NC_RENAME_DIM:
    case CFIO_NC_RENAME_VAR:
        /* These can make the library replace a variable by an empty one. */
        dataset->has_vague_lengths |= dataset->phase != CFIO_NC_PHASE_FRESH;
        return false;
    case CFIO_NC_PUT_ATT:
        /* It is too late for a fill value once the variable has data, and the shadow has none. */
        return is_fill_name(&args[CFIO_NC_PUT_ATT_NAME]) &&
               is_created(dataset, call->group, (int)args[CFIO_NC_PUT_ATT_VARID].number);
    case CFIO_NC_DEF_VAR_FILTER:
        /* szip's blocks must fit the variable and its chunks. */
        if (dataset->has_vague_chunks &&
            args[CFIO_NC_DEF_VAR_FILTER_FILTER].number == H5Z_FILTER_SZIP)
            dataset->is_remote = true;
        return false;
    default:
        return false;
    }
}

bool cfio_nc_doubt_change(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call)
{
    bool is_in_doubt =
        cfio_nc_is_classic(dataset) ? doubt_classic(dataset, call) : doubt_netcdf4(dataset, call);

    return is_in_doubt || dataset->is_remote;
}

/* These describe the HDF5 file itself. */
static bool is_provenance(const struct cfio_nc_arg *args)
{
    const char *name = args[CFIO_NC_INQ_ATT_NAME].data;

    return args[CFIO_NC_INQ_ATT_VARID].number == NC_GLOBAL && name &&
           (!strcmp(name, "_NCProperties") || !strcmp(name, "_SuperblockVersion") ||
            !strcmp(name, "_IsNetcdf4"));
}

bool cfio_nc_doubt_inquiry(const struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call)
{
    const struct cfio_nc_arg *args = call->args;

    if (dataset->is_remote || cfio_nc_is_classic(dataset))
        return dataset->is_remote;
    switch (call->op) {
    case CFIO_NC_INQ_ATT:
    case CFIO_NC_GET_ATT:
        return is_provenance(args);
    case CFIO_NC_INQ_VAR_ALL:
        return dataset->has_vague_chunks && args[CFIO_NC_INQ_VAR_ALL_CHUNKS].data;
    case CFIO_NC_GET_VAR_CHUNK_CACHE:
        return dataset->has_vague_chunks || dataset->was_opened;
    case CFIO_NC_INQ_VAR_FILTER_INFO:
        /* HDF5 adds parameters of its own to the shuffle filter, which show after an open. */
        return dataset->was_opened &&
               args[CFIO_NC_INQ_VAR_FILTER_INFO_FILTER].number == H5Z_FILTER_SHUFFLE &&
               args[CFIO_NC_INQ_VAR_FILTER_INFO_COUNT].data;
    default:
        return false;
    }
}
