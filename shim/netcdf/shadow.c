#include "shim/netcdf/shadow.h"

/* The library calls its own public functions, and those calls are not the program's. */
static int run(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call)
{
    dataset->handle->table = dataset->shadow.table;
    int status = cfio_nc_invoke(dataset->shadow, call);
    dataset->handle->table = dataset->self.table;
    return status;
}

static int run_enddef(struct cfio_nc_dataset *dataset, int group)
{
    struct cfio_nc_arg no_padding[] = {{.number = 0}, {.number = 1}, {.number = 0}, {.number = 1}};
    int status = run(dataset, &(struct cfio_nc_call){CFIO_NC_ENDDEF, group, 0, no_padding});

    if (status == NC_EBADID)
        return status;
    /* What a failure has left behind depends on the file. */
    if (status &&
        (status != NC_ENOTINDEFINE || (cfio_nc_is_strict(dataset) && dataset->is_defining)))
        dataset->is_remote = true;
    dataset->phase = CFIO_NC_PHASE_LIVE;
    /* Release 4.9.0 comes back in define mode if it has written a quantized variable. */
    dataset->has_changed = status == NC_NOERR;
    return status;
}

static int enddef(struct cfio_nc_dataset *dataset, int group)
{
    if (group == 0 && dataset->phase == CFIO_NC_PHASE_BEHIND)
        return NC_ENOTINDEFINE;
    if (group == 0 && dataset->phase == CFIO_NC_PHASE_FRESH && !cfio_nc_is_classic(dataset) &&
        (!dataset->is_intricate || dataset->is_mirroring)) {
        dataset->phase = CFIO_NC_PHASE_BEHIND;
        dataset->has_changed = false;
        return NC_NOERR;
    }
    if (dataset->phase == CFIO_NC_PHASE_BEHIND)
        (void)run_enddef(dataset, 0);
    return run_enddef(dataset, group);
}

void cfio_nc_shadow_leave_define(struct cfio_nc_dataset *dataset)
{
    if (!cfio_nc_is_strict(dataset) && dataset->has_changed && !dataset->is_remote)
        (void)enddef(dataset, 0);
}

bool cfio_nc_shadow_can_close(struct cfio_nc_dataset *dataset)
{
    if (dataset->has_changed && !dataset->is_remote)
        (void)enddef(dataset, 0);
    return !dataset->is_remote && !(dataset->is_oversized && dataset->is_defining);
}

static int sync_dataset(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call)
{
    if (dataset->shadow.table->inq_format(dataset->shadow.ncid | call->group, &(int){0}))
        return NC_EBADID;
    if (cfio_nc_is_strict(dataset) && dataset->is_defining)
        return run(dataset, call);
    cfio_nc_shadow_leave_define(dataset);
    if (!dataset->has_changed || dataset->is_remote)
        return NC_NOERR;
    dataset->has_changed = false;
    return run(dataset, call);
}

static int define_short_dim(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call)
{
    int64_t *length = &call->args[CFIO_NC_DEF_DIM_LENGTH].number, real_length = *length;

    *length = real_length == NC_UNLIMITED ? NC_UNLIMITED : 1;
    int status = run(dataset, call);
    *length = real_length;
    return status;
}

int cfio_nc_shadow_change(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call)
{
    switch (call->op) {
    case CFIO_NC_ENDDEF:
        return enddef(dataset, call->group);
    case CFIO_NC_SYNC:
        return sync_dataset(dataset, call);
    case CFIO_NC_SET_FILL:
        return run(dataset, call);
    default:
        break;
    }
    if (dataset->phase == CFIO_NC_PHASE_BEHIND)
        (void)run_enddef(dataset, 0);
    dataset->has_changed = true;
    if (call->op == CFIO_NC_DEF_DIM && cfio_nc_is_classic(dataset))
        return define_short_dim(dataset, call);
    return run(dataset, call);
}
