#include "common/netcdf/call.h"

const struct cfio_nc_signature cfio_nc_signatures[CFIO_NC_OPS] = {
#include "common/netcdf/signatures.inc"
};

/* Not null, yet touching it faults as surely. */
#define NO_MEMORY ((void *)64)

static int transfer(const NC_Dispatch *table, int ncid, const struct cfio_nc_call *call)
{
    int varid = (int)call->args[CFIO_NC_PUT_VARID].number;
    nc_type type = (nc_type)call->args[CFIO_NC_PUT_TYPE].number;
    const size_t *start = call->args[CFIO_NC_PUT_START].data;
    const size_t *count = call->args[CFIO_NC_PUT_COUNT].data;
    const ptrdiff_t *stride = call->args[CFIO_NC_PUT_STRIDE].data;
    void *values = call->args[CFIO_NC_PUT_VALUES].data;

    /* A wrong call comes without its values. Release 4.10.1 would refuse a null pointer first. */
    if (!values && call->args[CFIO_NC_PUT_HAS_MEMORY].number)
        values = NO_MEMORY;
    if (call->op == CFIO_NC_PUT)
        return stride ? table->put_vars(ncid, varid, start, count, stride, values, type)
                      : table->put_vara(ncid, varid, start, count, values, type);
    return stride ? table->get_vars(ncid, varid, start, count, stride, values, type)
                  : table->get_vara(ncid, varid, start, count, values, type);
}

int cfio_nc_invoke(struct cfio_nc_target target, const struct cfio_nc_call *call)
{
    const NC_Dispatch *table = target.table;
    const struct cfio_nc_arg *args = call->args;
    int ncid = target.ncid | call->group;

    switch (call->op) {
#include "common/netcdf/cases.inc"
    case CFIO_NC_PUT:
    case CFIO_NC_GET:
        return transfer(table, ncid, call);
    default:
        return NC_EINTERNAL;
    }
}

int cfio_nc_inq_var(const NC_Dispatch *table, int ncid, int varid, nc_type *type, int *rank,
                    int *dimids)
{
    return table->inq_var_all(ncid, varid, NULL, type, rank, dimids, NULL, NULL, NULL, NULL, NULL,
                              NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
}

int cfio_nc_inq_storage(const NC_Dispatch *table, int ncid, int varid, int *storage, size_t *chunks,
                        int *no_fill)
{
    return table->inq_var_all(ncid, varid, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                              storage, chunks, no_fill, NULL, NULL, NULL, NULL, NULL);
}
