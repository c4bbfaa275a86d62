/*
 * The format of replay. A stream's records, put end to end, are a sequence of messages, each of
 * them one packed call; an answer is one message too. Messages and records are multiples of
 * CFIO_NC_ALIGN bytes, and a record may hold several messages or a part of one.
 */
#pragma once

#include "common/netcdf/buffer.h"
#include "common/netcdf/call.h"

#define CFIO_NC_ALIGN ((size_t)8)

/*
 * Appends a packed call. With `open_ended` it leaves out the bytes of the last argument and their
 * padding, which the caller sends after it.
 */
int cfio_nc_encode(struct cfio_nc_buffer *to, const struct cfio_nc_call *call, bool open_ended);

/* The length that a message claims, from its first CFIO_NC_ALIGN bytes. */
size_t cfio_nc_message_bytes(const void *message);

/*
 * Reads an aligned message that is not to be trusted. `call->args` has room for CFIO_NC_MAX_ARGS,
 * and they point into the message afterwards. NC_EINTERNAL says that it is malformed.
 */
int cfio_nc_decode(const void *message, size_t bytes, struct cfio_nc_call *call);

/* Called with each whole message. `is_last` says that its record ends with it. */
typedef int cfio_nc_message_fn(void *context, const void *message, size_t bytes, bool is_last);

/* Cuts a record into messages. `partial` keeps the start of one that goes on in the next. */
int cfio_nc_split(struct cfio_nc_buffer *partial, const void *record, size_t bytes,
                  cfio_nc_message_fn *take, void *context);
