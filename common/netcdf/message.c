#include "common/netcdf/message.h"

#include <string.h>

/* A header, a field for each argument, then the padded bytes of each pointer in turn. */
struct header {
    uint64_t bytes;
    uint16_t op;
    uint16_t group;
    int32_t status;
};

struct field {
    int64_t number; /* for a pointer, the count */
    uint64_t bytes;
    int32_t type;
    uint32_t present;
};

_Static_assert(sizeof(struct header) == 16 && sizeof(struct field) == 24, "no hidden padding");

static size_t head_bytes(const struct cfio_nc_signature *signature)
{
    return sizeof(struct header) + (size_t)signature->count * sizeof(struct field);
}

static struct field field_of(const struct cfio_nc_parameter *parameter,
                             const struct cfio_nc_arg *arg)
{
    if (parameter->rule == CFIO_NC_RULE_NUMBER)
        return (struct field){.number = arg->number};
    return (struct field){(int64_t)arg->count, arg->wire_bytes, arg->type, arg->wire != NULL};
}

int cfio_nc_encode(struct cfio_nc_buffer *to, const struct cfio_nc_call *call, bool open_ended)
{
    const struct cfio_nc_signature *signature = &cfio_nc_signatures[call->op];
    int whole_args = signature->count - open_ended;
    size_t bytes = head_bytes(signature), written = bytes;

    for (int i = 0; i < signature->count; i++) {
        bytes += roundup(call->args[i].wire_bytes, CFIO_NC_ALIGN);
        if (i < whole_args)
            written = bytes;
    }
    struct header *header = cfio_nc_buffer_extend(to, written);
    if (!header)
        return NC_ENOMEM;
    *header = (struct header){bytes, (uint16_t)call->op, (uint16_t)call->group, call->status};

    struct field *fields = (struct field *)(header + 1);
    char *payload = (char *)(fields + signature->count);
    for (int i = 0; i < signature->count; i++) {
        const struct cfio_nc_arg *arg = &call->args[i];
        size_t padded = roundup(arg->wire_bytes, CFIO_NC_ALIGN);

        fields[i] = field_of(&signature->parameters[i], arg);
        if (i < whole_args && padded) {
            memset(payload + padded - CFIO_NC_ALIGN, 0, CFIO_NC_ALIGN);
            memcpy(payload, arg->wire, arg->wire_bytes);
            payload += padded;
        }
    }
    return NC_NOERR;
}

size_t cfio_nc_message_bytes(const void *message)
{
    return *(const uint64_t *)message;
}

/* `left` is a multiple of CFIO_NC_ALIGN, so bytes that fit also fit with their padding. */
static bool decode_arg(const struct cfio_nc_parameter *parameter, struct field field,
                       const char *payload, size_t left, struct cfio_nc_arg *arg)
{
    bool is_number = parameter->rule == CFIO_NC_RULE_NUMBER;

    *arg = (struct cfio_nc_arg){.number = is_number ? field.number : 0};
    if (is_number || !field.present)
        return field.bytes == 0;
    if (field.bytes > left || field.number < 0)
        return false;
    arg->wire = payload;
    arg->wire_bytes = field.bytes;
    arg->count = (size_t)field.number;
    arg->type = field.type;
    return parameter->rule != CFIO_NC_RULE_TEXT || (field.bytes && !payload[field.bytes - 1]);
}

int cfio_nc_decode(const void *message, size_t bytes, struct cfio_nc_call *call)
{
    if (bytes < sizeof(struct header) || bytes % CFIO_NC_ALIGN)
        return NC_EINTERNAL;
    struct header header = *(const struct header *)message;
    if (header.bytes != bytes || header.op >= CFIO_NC_OPS)
        return NC_EINTERNAL;
    const struct cfio_nc_signature *signature = &cfio_nc_signatures[header.op];
    size_t used = head_bytes(signature);
    if (used > bytes || signature->class == CFIO_NC_CLASS_LOCAL)
        return NC_EINTERNAL;

    const struct field *fields = (const struct field *)((const struct header *)message + 1);
    for (int i = 0; i < signature->count; i++) {
        if (!decode_arg(&signature->parameters[i], fields[i], (const char *)message + used,
                        bytes - used, &call->args[i]))
            return NC_EINTERNAL;
        used += roundup(call->args[i].wire_bytes, CFIO_NC_ALIGN);
    }
    call->op = header.op;
    call->group = header.group;
    call->status = header.status;
    return used == bytes ? NC_NOERR : NC_EINTERNAL;
}

/* Makes room for the whole message at once, so that its parts are copied only once. */
static int gather(struct cfio_nc_buffer *partial, const char *part, size_t bytes, size_t whole)
{
    if (partial->bytes == 0) {
        if (!cfio_nc_buffer_extend(partial, whole))
            return NC_ENOMEM;
        partial->bytes = 0;
    }
    return cfio_nc_buffer_append(partial, part, bytes);
}

int cfio_nc_split(struct cfio_nc_buffer *partial, const void *record, size_t bytes,
                  cfio_nc_message_fn *take, void *context)
{
    const char *next = record;
    int status = bytes % CFIO_NC_ALIGN ? NC_EINTERNAL : NC_NOERR;

    while (bytes && !status) {
        size_t whole = cfio_nc_message_bytes(partial->bytes ? partial->data : next);
        if (whole <= partial->bytes || whole % CFIO_NC_ALIGN)
            return NC_EINTERNAL;
        size_t part = MIN(bytes, whole - partial->bytes);

        if (part == whole) {
            status = take(context, next, whole, part == bytes);
        } else if (!(status = gather(partial, next, part, whole)) && partial->bytes == whole) {
            status = take(context, partial->data, whole, part == bytes);
            cfio_nc_buffer_clear(partial);
        }
        next += part;
        bytes -= part;
    }
    return status;
}
