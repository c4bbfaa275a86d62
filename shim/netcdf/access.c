#include "shim/netcdf/access.h"

#include "common/netcdf/measure.h"
#include "shim/netcdf/shadow.h"
#include "shim/netcdf/transfer.h"

#include <limits.h>

/* From best to worst. Only the real library chooses between error codes. */
enum verdict {
    VALID,
    EMPTY,    /* valid, and selects nothing */
    DOUBTFUL, /* the memory is sound, but the library may refuse the call */
    INVALID,  /* the library will touch none of the memory */
};

static struct cfio_nc_dim *dim_of(const struct cfio_nc_access *access, int d)
{
    return cfio_nc_dataset_dim(access->dataset, access->dimids[d]);
}

static bool is_numeric(nc_type type)
{
    return type >= NC_BYTE && type < NC_STRING && type != NC_CHAR;
}

static bool has_unit_strides(const struct cfio_nc_slab *slab)
{
    for (int d = 0; slab->stride && d < slab->rank; d++)
        if (slab->stride[d] != 1)
            return false;
    return true;
}

/* One past the last index, or SIZE_MAX. The stride is positive. */
static size_t end_of(const struct cfio_nc_slab *slab, int d)
{
    size_t end;

    if (slab->count[d] == 0)
        return slab->start[d];
    size_t span = cfio_nc_times(slab->count[d] - 1, slab->stride ? (size_t)slab->stride[d] : 1);
    if (__builtin_add_overflow(slab->start[d], span, &end) || end == SIZE_MAX)
        return SIZE_MAX;
    return end + 1;
}

/* A mapped put can extend only the first unlimited dimension, and only if that comes first. */
static bool can_extend(const struct cfio_nc_access *access, int d)
{
    struct cfio_nc_target self = access->dataset->self;
    int first;

    if (access->op != CFIO_NC_PUT)
        return false;
    return access->form != CFIO_NC_FORM_MAPPED ||
           (d == 0 && !self.table->inq_unlimdim(self.ncid | access->group, &first) &&
            first == access->dimids[0]);
}

static enum verdict judge_dim(const struct cfio_nc_access *access, int d)
{
    const struct cfio_nc_slab *slab = &access->slab;
    const struct cfio_nc_dim *dim = dim_of(access, d);
    struct cfio_nc_target self = access->dataset->self;
    ptrdiff_t stride = slab->stride ? slab->stride[d] : 1;

    if (!dim || stride <= 0)
        return INVALID;
    size_t end = end_of(slab, d), length = dim->length;
    bool extends = dim->is_unlimited && can_extend(access, d);

    /* The library's own gets and mapped puts make this inquiry too, and it leaves a trace. */
    if (dim->is_unlimited && (!extends || access->form == CFIO_NC_FORM_MAPPED) &&
        self.table->inq_dim(self.ncid | access->group, access->dimids[d], NULL, &length))
        return INVALID;
    if (end == SIZE_MAX || (!extends && end > length))
        return INVALID;
    if (stride >= INT_MAX || (extends && end > UINT_MAX))
        return DOUBTFUL;
    return slab->count[d] ? VALID : EMPTY;
}

static enum verdict judge(const struct cfio_nc_access *access)
{
    const struct cfio_nc_dataset *dataset = access->dataset;
    const struct cfio_nc_slab *slab = &access->slab;
    enum verdict verdict = VALID;
    size_t values = 1;

    if (access->type != access->file_type &&
        !(is_numeric(access->type) && is_numeric(access->file_type)))
        return INVALID;
    if (slab->rank && (!slab->start || !slab->count))
        return INVALID;
    for (int d = 0; d < slab->rank && verdict != INVALID; d++) {
        enum verdict of_dim = judge_dim(access, d);

        verdict = MAX(verdict, of_dim);
        values = cfio_nc_times(values, slab->count[d]);
    }
    if (dataset->is_remote || (cfio_nc_is_strict(dataset) && dataset->is_defining))
        verdict = MAX(verdict, DOUBTFUL);
    if (values > SIZE_MAX / 2 || (values == 0 && verdict != EMPTY) || (values && !access->values))
        return INVALID;
    return verdict;
}

/* NetCDF-4 misplaces fill values when a call reads many rows past a variable's end. */
static bool may_read_past_end(const struct cfio_nc_access *access)
{
    if (access->op != CFIO_NC_GET || cfio_nc_is_classic(access->dataset))
        return false;
    for (int d = 0; d < access->slab.rank; d++)
        if (dim_of(access, d)->is_unlimited)
            return true;
    return false;
}

/*
 * The library does mapped calls, and strided ones in the classic formats, as many array calls,
 * and goes on after an error. We do them in one only where that cannot show.
 */
static bool needs_library_loop(const struct cfio_nc_access *access, enum verdict verdict)
{
    if (access->form == CFIO_NC_FORM_STRIDED)
        return verdict != VALID && cfio_nc_is_classic(access->dataset);
    if (access->form == CFIO_NC_FORM_MAPPED)
        return verdict != VALID || access->file_type >= NC_STRING ||
               cfio_nc_transfer_keeps_parity(access) || may_read_past_end(access);
    return false;
}

/* These functions of the library come back through our table. */
static int run_library_loop(const struct cfio_nc_access *access, nc_type type)
{
    const NC_Dispatch *table = access->dataset->shadow.table;
    const struct cfio_nc_slab *slab = &access->slab;
    int ncid = access->dataset->shadow.ncid | access->group, varid = access->varid;

    if (access->form == CFIO_NC_FORM_STRIDED && access->op == CFIO_NC_PUT)
        return table->put_vars(ncid, varid, slab->start, slab->count, slab->stride, access->values,
                               type);
    if (access->form == CFIO_NC_FORM_STRIDED)
        return table->get_vars(ncid, varid, slab->start, slab->count, slab->stride, access->values,
                               type);
    if (access->op == CFIO_NC_PUT)
        return table->put_varm(ncid, varid, slab->start, slab->count, slab->stride, slab->map,
                               access->values, type);
    return table->get_varm(ncid, varid, slab->start, slab->count, slab->stride, slab->map,
                           access->values, type);
}

static void note_put(const struct cfio_nc_access *access, enum verdict verdict, int status)
{
    /* An empty put adds records in the classic formats only. */
    if (verdict == EMPTY && !cfio_nc_is_classic(access->dataset))
        return;
    for (int d = 0; d < access->slab.rank; d++) {
        struct cfio_nc_dim *dim = dim_of(access, d);

        if (!dim || !dim->is_unlimited)
            continue;
        if (verdict > EMPTY || !cfio_nc_took_effect(status)) {
            dim->is_stale = true;
        } else if (end_of(&access->slab, d) > dim->length) {
            dim->length = end_of(&access->slab, d);
            dim->has_grown = true;
        }
    }
}

static int perform(struct cfio_nc_access *access, enum verdict verdict)
{
    if (has_unit_strides(&access->slab))
        access->slab.stride = NULL;
    /* The library leaves define mode once it has found the variable and matched text with text. */
    if (access->file_type && (access->type == NC_CHAR) == (access->file_type == NC_CHAR))
        cfio_nc_shadow_leave_define(access->dataset);

    bool must_ask = verdict > EMPTY || access->dataset->is_remote;
    int status = verdict == EMPTY || verdict == INVALID ? cfio_nc_transfer_nothing(access, must_ask)
                                                        : cfio_nc_transfer(access, must_ask);
    if (access->op == CFIO_NC_PUT)
        note_put(access, verdict, status);
    return status;
}

int cfio_nc_access(struct cfio_nc_access *access)
{
    struct cfio_nc_target view = cfio_nc_view(access->dataset);
    int dimids[NC_MAX_VAR_DIMS];
    nc_type requested = access->type;
    enum verdict verdict = INVALID;

    access->dimids = dimids;
    if (!cfio_nc_inq_var(view.table, view.ncid | access->group, access->varid, &access->file_type,
                         &access->slab.rank, dimids)) {
        access->type = cfio_nc_memory_type(requested, access->file_type);
        /* The library treats a map that it is not given, with no strides, as an array call. */
        if (access->form == CFIO_NC_FORM_MAPPED && !access->slab.map &&
            has_unit_strides(&access->slab))
            return run_library_loop(access, requested);
        verdict = judge(access);
    }
    if (needs_library_loop(access, verdict))
        return run_library_loop(access, requested);
    return perform(access, verdict);
}
