/*
 * Calls on their way to the server. These functions return a failure, which lasts, or else, if
 * they ask, the status of the real call.
 */
#pragma once

#include "shim/netcdf/dataset.h"

/* Adds a call to the outbox. `call->status` is the outcome that the server must get too. */
int cfio_nc_queue(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call);

/* Sends the outbox. */
int cfio_nc_flush(struct cfio_nc_dataset *dataset);

/* Queues a call and sends the outbox. */
int cfio_nc_post(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call);

/* The same, but waits for the server to make the call, and stores its results. */
int cfio_nc_ask(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call);

/* The values of a put, which go straight into staging. */
struct cfio_nc_source {
    size_t bytes;
    cfio_fill_fn *fill; /* never has to split a value of an atomic type */
    void *context;
    const bool *must_ask; /* read after the last fill */
};

/* Posts or asks a packed put. The caller settles the stream afterwards. */
int cfio_nc_send_put(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call,
                     const struct cfio_nc_source *source);

/* Queues the library's global settings, unless the server has them already. */
int cfio_nc_queue_settings(struct cfio_nc_dataset *dataset, bool is_first);
