#include "common/netcdf/measure.h"

#include <limits.h>
#include <string.h>

struct variable {
    nc_type type;
    int rank, storage, no_fill;
};

/* All zeros if there is no such variable. */
static struct variable variable_of(struct cfio_nc_target target, const struct cfio_nc_call *call)
{
    struct variable variable = {0};

    (void)target.table->inq_var_all(target.ncid | call->group, (int)call->args[0].number, NULL,
                                    &variable.type, &variable.rank, NULL, NULL, NULL, NULL, NULL,
                                    NULL, &variable.storage, NULL, &variable.no_fill, NULL, NULL,
                                    NULL, NULL, NULL);
    return variable;
}

static struct cfio_nc_extent attribute_of(struct cfio_nc_target target,
                                          const struct cfio_nc_call *call, const char *name)
{
    struct cfio_nc_extent extent = {0};

    if (name)
        (void)target.table->inq_att(target.ncid | call->group, (int)call->args[0].number, name,
                                    &extent.type, &extent.count);
    return extent;
}

static size_t given(int64_t number)
{
    return number < 0 || number > INT_MAX ? 0 : (size_t)number;
}

/* Makes the call with no result but the one that gives the length of the list. */
static size_t listed(struct cfio_nc_target target, const struct cfio_nc_call *call, int position)
{
    const struct cfio_nc_signature *signature = &cfio_nc_signatures[call->op];
    struct cfio_nc_arg args[CFIO_NC_MAX_ARGS];
    struct cfio_nc_call probe = {call->op, call->group, NC_NOERR, args};
    bool is_int = signature->parameters[position].type == NC_INT;
    size_t as_size = 0;
    int as_int = 0;

    for (int i = 0; i < signature->count; i++)
        args[i] = signature->parameters[i].is_result ? (struct cfio_nc_arg){0} : call->args[i];
    args[position].data = is_int ? (void *)&as_int : &as_size;
    (void)cfio_nc_invoke(target, &probe);
    return is_int ? given(as_int) : as_size;
}

static size_t count_of(struct cfio_nc_target target, const struct cfio_nc_call *call, int position)
{
    const struct cfio_nc_parameter *parameter = &cfio_nc_signatures[call->op].parameters[position];
    struct variable variable;

    switch (parameter->rule) {
    case CFIO_NC_RULE_ONE:
        return 1;
    case CFIO_NC_RULE_TEXT:
        return strlen(call->args[position].data) + 1;
    case CFIO_NC_RULE_NAME:
        return NC_MAX_NAME + 1;
    case CFIO_NC_RULE_GIVEN:
        return given(call->args[parameter->other].number);
    case CFIO_NC_RULE_LISTED:
        return listed(target, call, parameter->other);
    case CFIO_NC_RULE_PATH:
        return listed(target, call, parameter->other) + 1;
    case CFIO_NC_RULE_RANK:
        return (size_t)variable_of(target, call).rank;
    case CFIO_NC_RULE_NEW_CHUNKS:
        if (call->args[CFIO_NC_DEF_VAR_CHUNKING_STORAGE].number != NC_CHUNKED)
            return 0;
        return (size_t)variable_of(target, call).rank;
    case CFIO_NC_RULE_CHUNKS:
        variable = variable_of(target, call);
        return variable.storage == NC_CHUNKED ? (size_t)variable.rank : 0;
    default:
        return 0;
    }
}

static struct cfio_nc_extent measure_fill(struct cfio_nc_target target,
                                          const struct cfio_nc_call *call)
{
    struct variable variable = variable_of(target, call);

    if (target.table->model != NC_FORMATX_NC3)
        return (struct cfio_nc_extent){variable.type, !variable.no_fill};
    /* The classic formats return the attribute, whatever its type and length. */
    struct cfio_nc_extent attribute = attribute_of(target, call, "_FillValue");
    return attribute.type ? attribute : (struct cfio_nc_extent){variable.type, 1};
}

static struct cfio_nc_extent measure_slab(struct cfio_nc_target target,
                                          const struct cfio_nc_call *call)
{
    struct variable variable = variable_of(target, call);
    const size_t *count = call->args[CFIO_NC_PUT_COUNT].data;
    struct cfio_nc_extent extent = {
        cfio_nc_memory_type((nc_type)call->args[CFIO_NC_PUT_TYPE].number, variable.type), 1};

    for (int d = 0; d < variable.rank; d++)
        extent.count = cfio_nc_times(extent.count, count ? count[d] : SIZE_MAX);
    return extent;
}

struct cfio_nc_extent cfio_nc_measure(struct cfio_nc_target target, const struct cfio_nc_call *call,
                                      int position)
{
    const struct cfio_nc_parameter *parameter = &cfio_nc_signatures[call->op].parameters[position];
    const struct cfio_nc_arg *args = call->args;
    struct cfio_nc_extent extent = {NC_NAT, 1};

    switch (parameter->rule) {
    case CFIO_NC_RULE_NEW_FILL:
        return (struct cfio_nc_extent){variable_of(target, call).type,
                                       !args[CFIO_NC_DEF_VAR_FILL_NO_FILL].number};
    case CFIO_NC_RULE_FILL:
        return measure_fill(target, call);
    case CFIO_NC_RULE_NEW_ATT:
        return (struct cfio_nc_extent){(nc_type)args[CFIO_NC_PUT_ATT_TYPE].number,
                                       given(args[CFIO_NC_PUT_ATT_LENGTH].number)};
    case CFIO_NC_RULE_ATT:
        extent = attribute_of(target, call, args[CFIO_NC_GET_ATT_NAME].data);
        extent.type = cfio_nc_memory_type((nc_type)args[CFIO_NC_GET_ATT_TYPE].number, extent.type);
        return extent;
    case CFIO_NC_RULE_MEMBER:
        (void)target.table->inq_user_type(target.ncid | call->group, (nc_type)args[0].number, NULL,
                                          NULL, &extent.type, NULL, NULL);
        /* Only an enumeration has an integer here that the call would read. */
        return extent.type < NC_STRING ? extent : (struct cfio_nc_extent){0};
    case CFIO_NC_RULE_SLAB:
        return measure_slab(target, call);
    default:
        return (struct cfio_nc_extent){parameter->type, count_of(target, call, position)};
    }
}
