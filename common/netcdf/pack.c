#include "common/netcdf/pack.h"

#include "common/netcdf/measure.h"
#include "common/netcdf/values.h"

#include <stdlib.h>
#include <string.h>

static bool travels_in_request(const struct cfio_nc_parameter *parameter)
{
    return !parameter->is_result || parameter->rule == CFIO_NC_RULE_ONE;
}

/* The library reads nothing of a type that it does not know, so neither do we. */
static int make_layout(struct cfio_nc_target target, struct cfio_nc_arg *arg,
                       struct cfio_nc_layout *layout)
{
    int status = cfio_nc_layout_make(layout, target, arg->type);

    if (status != NC_EBADTYPE)
        return status;
    *layout = (struct cfio_nc_layout){.bytes = 1};
    arg->count = 0;
    return NC_NOERR;
}

static int pack_values(struct cfio_nc_target target, struct cfio_nc_arg *arg)
{
    struct cfio_nc_layout layout;
    struct cfio_nc_buffer flat = {0};
    int status = make_layout(target, arg, &layout);

    if (status)
        return status;
    arg->wire = arg->data;
    arg->wire_bytes = arg->count * layout.bytes;
    if (layout.pointers) {
        status = cfio_nc_flatten(&layout, arg->data, arg->count, &flat);
        arg->wire = flat.data;
        arg->wire_bytes = flat.bytes;
        arg->owns_wire = true;
    }
    cfio_nc_layout_free(&layout);
    return status;
}

int cfio_nc_pack_request(struct cfio_nc_target target, struct cfio_nc_call *call)
{
    const struct cfio_nc_signature *signature = &cfio_nc_signatures[call->op];
    int status = NC_NOERR;

    for (int i = 0; i < signature->count && !status; i++) {
        struct cfio_nc_arg *arg = &call->args[i];

        if (signature->parameters[i].rule == CFIO_NC_RULE_NUMBER || !arg->data)
            continue;
        arg->wire = arg->data;
        if (travels_in_request(&signature->parameters[i])) {
            struct cfio_nc_extent extent = cfio_nc_measure(target, call, i);

            arg->type = extent.type;
            arg->count = extent.count;
            status = pack_values(target, arg);
        }
    }
    return status;
}

/* Gives an argument zeroed memory of its own, and with `filled` the values from the message. */
static int allocate(struct cfio_nc_arg *arg, const struct cfio_nc_layout *layout, bool filled)
{
    if (filled && arg->count > arg->wire_bytes / layout->bytes)
        return NC_EINTERNAL;
    /* The library puts a terminator after the text of _NCProperties. */
    arg->data = arg->count < SIZE_MAX ? calloc(arg->count + 1, layout->bytes) : NULL;
    if (!arg->data)
        return NC_ENOMEM;
    arg->owns_data = true;
    return filled ? cfio_nc_inflate(layout, arg->data, arg->count, arg->wire, arg->wire_bytes)
                  : NC_NOERR;
}

static int unpack_arg(struct cfio_nc_target target, struct cfio_nc_call *call, int position)
{
    const struct cfio_nc_parameter *parameter = &cfio_nc_signatures[call->op].parameters[position];
    struct cfio_nc_arg *arg = &call->args[position];
    struct cfio_nc_extent sent = {arg->type, arg->count};
    bool filled = travels_in_request(parameter);
    struct cfio_nc_layout layout;

    arg->data = (void *)arg->wire;
    struct cfio_nc_extent extent = cfio_nc_measure(target, call, position);
    arg->type = extent.type;
    arg->count = extent.count;
    int status = make_layout(target, arg, &layout);
    if (status)
        return status;

    if (filled &&
        (sent.type != arg->type || sent.count != arg->count ||
         (!layout.pointers && arg->wire_bytes != cfio_nc_times(arg->count, layout.bytes))))
        status = NC_EINTERNAL;
    else if (parameter->is_result || layout.pointers)
        status = allocate(arg, &layout, filled);
    cfio_nc_layout_free(&layout);
    return status;
}

int cfio_nc_unpack_request(struct cfio_nc_target target, struct cfio_nc_call *call)
{
    int status = NC_NOERR;

    for (int i = 0; i < cfio_nc_signatures[call->op].count && !status; i++)
        if (call->args[i].wire)
            status = unpack_arg(target, call, i);
    return status;
}

bool cfio_nc_results_match(const struct cfio_nc_call *call)
{
    const struct cfio_nc_signature *signature = &cfio_nc_signatures[call->op];

    for (int i = 0; i < signature->count; i++) {
        const struct cfio_nc_arg *arg = &call->args[i];

        if (signature->parameters[i].rule != CFIO_NC_RULE_ONE || !arg->wire)
            continue;
        if (signature->parameters[i].is_group
                ? (*(const int *)arg->wire ^ *(const int *)arg->data) & CFIO_NC_GROUP_MASK
                : memcmp(arg->wire, arg->data, arg->wire_bytes) != 0)
            return false;
    }
    return true;
}

int cfio_nc_pack_answer(struct cfio_nc_target target, struct cfio_nc_call *call)
{
    const struct cfio_nc_signature *signature = &cfio_nc_signatures[call->op];
    int status = NC_NOERR;

    for (int i = 0; i < signature->count; i++) {
        const struct cfio_nc_parameter *parameter = &signature->parameters[i];
        struct cfio_nc_arg *arg = &call->args[i];

        arg->wire = NULL;
        arg->wire_bytes = 0;
        if (status || !parameter->is_result || !arg->data || !cfio_nc_took_effect(call->status))
            continue;
        /* The program's buffer may be just long enough for the name. */
        if (parameter->rule == CFIO_NC_RULE_NAME)
            arg->count = strlen(arg->data) + 1;
        status = pack_values(target, arg);
    }
    return status;
}

int cfio_nc_unpack_answer(struct cfio_nc_target target, const struct cfio_nc_call *answer,
                          const struct cfio_nc_call *call)
{
    const struct cfio_nc_signature *signature = &cfio_nc_signatures[call->op];
    int status = answer->op == call->op ? NC_NOERR : NC_EINTERNAL;

    for (int i = 0; i < signature->count && !status; i++) {
        const struct cfio_nc_arg *from = &answer->args[i];
        struct cfio_nc_layout layout;

        if (!from->wire || !from->count || !signature->parameters[i].is_result)
            continue;
        void *to = call->args[i].data;
        if (!to || cfio_nc_layout_make(&layout, target, from->type))
            return NC_EINTERNAL;
        status = cfio_nc_inflate(&layout, to, from->count, from->wire, from->wire_bytes);
        cfio_nc_layout_free(&layout);
        for (size_t n = 0; signature->parameters[i].is_group && n < from->count; n++)
            ((int *)to)[n] = target.ncid | (((int *)to)[n] & CFIO_NC_GROUP_MASK);
    }
    return status;
}

static void free_data(struct cfio_nc_target target, struct cfio_nc_arg *arg)
{
    struct cfio_nc_layout layout;

    if (!cfio_nc_layout_make(&layout, target, arg->type)) {
        cfio_nc_reclaim(&layout, arg->data, arg->count);
        cfio_nc_layout_free(&layout);
    }
    free(arg->data);
}

void cfio_nc_release(struct cfio_nc_target target, struct cfio_nc_call *call)
{
    for (int i = cfio_nc_signatures[call->op].count - 1; i >= 0; i--) {
        struct cfio_nc_arg *arg = &call->args[i];

        if (arg->owns_wire)
            free((void *)arg->wire);
        if (arg->owns_data)
            free_data(target, arg);
    }
}
