#include "shim/netcdf/metadata.h"

#include "shim/client.h"
#include "shim/netcdf/doubt.h"
#include "shim/netcdf/recall.h"
#include "shim/netcdf/send.h"
#include "shim/netcdf/shadow.h"

/* Nothing of a new dataset is in its file yet, so its definitions travel in batches this long. */
#define BATCH_BYTES (15 * CFIO_KIB)

/* Keeps what the shadow cannot tell us, after a change that succeeded. */
static int note_change(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call)
{
    if (call->op == CFIO_NC_REDEF || call->op == CFIO_NC_ENDDEF)
        dataset->is_defining = call->op == CFIO_NC_REDEF;
    if (call->op != CFIO_NC_DEF_DIM || dataset->is_mirroring)
        return NC_NOERR;
    size_t length = (size_t)call->args[CFIO_NC_DEF_DIM_LENGTH].number;
    struct cfio_nc_dim dim = {length, length == NC_UNLIMITED, .group = call->group};

    dataset->failure =
        cfio_nc_dataset_add_dim(dataset, *(const int *)call->args[CFIO_NC_DEF_DIM_ID].data, dim);
    return dataset->failure;
}

static int post_change(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call)
{
    /* A refused call has to be replayed where it may still have changed something. */
    if (!cfio_nc_took_effect(call->status) &&
        (cfio_nc_is_classic(dataset) || call->status == NC_ESTRICTNC3))
        return call->status;
    size_t queued_bytes = dataset->outbox.bytes;
    int failure = cfio_nc_queue(dataset, call);

    if (failure)
        return failure;
    cfio_nc_recall_note(dataset, call, dataset->outbox.data + queued_bytes);
    if (dataset->is_mirroring)
        dataset->outbox.bytes = queued_bytes;
    else if (dataset->phase != CFIO_NC_PHASE_FRESH || dataset->outbox.bytes >= BATCH_BYTES)
        failure = cfio_nc_flush(dataset);
    return failure ? failure : call->status;
}

/* A change returns at most one thing: an int, through its last argument. Or null. */
static int *result_of(const struct cfio_nc_call *call)
{
    const struct cfio_nc_signature *signature = &cfio_nc_signatures[call->op];
    int last = signature->count - 1;

    return last >= 0 && signature->parameters[last].is_result ? call->args[last].data : NULL;
}

static int change_shadowed(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call)
{
    int *result = result_of(call), untouched = result ? *result : 0;

    call->status = cfio_nc_shadow_change(dataset, call);
    if (!cfio_nc_doubt_change(dataset, call) || dataset->is_mirroring)
        return post_change(dataset, call);
    cfio_nc_recall_note(dataset, call, NULL);
    if (result)
        *result = untouched;
    int status = cfio_nc_ask(dataset, call);
    if (status != call->status)
        dataset->is_remote = true;
    return status;
}

/* The library looks into the shadow for user types when it copies or frees their values. */
static bool defines_type(enum cfio_nc_op op)
{
    return op == CFIO_NC_DEF_GRP || op == CFIO_NC_DEF_COMPOUND || op == CFIO_NC_INSERT_COMPOUND ||
           op == CFIO_NC_INSERT_ARRAY_COMPOUND || op == CFIO_NC_DEF_VLEN ||
           op == CFIO_NC_DEF_ENUM || op == CFIO_NC_INSERT_ENUM || op == CFIO_NC_DEF_OPAQUE;
}

static int change_remote(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call)
{
    if (defines_type(call->op)) {
        int status = cfio_nc_shadow_change(dataset, call);

        if (dataset->is_mirroring)
            return status;
    }
    return cfio_nc_ask(dataset, call);
}

int cfio_nc_change(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call)
{
    int dimid = -1, status = NC_NOERR;

    if (call->op == CFIO_NC_DEF_DIM && !call->args[CFIO_NC_DEF_DIM_ID].data)
        call->args[CFIO_NC_DEF_DIM_ID].data = &dimid;
    if (call->op == CFIO_NC_DEF_VAR && !dataset->is_mirroring)
        status = cfio_nc_queue_settings(dataset, false);
    if (!status)
        status = dataset->is_remote ? change_remote(dataset, call) : change_shadowed(dataset, call);
    if (!status && call->op == CFIO_NC_SYNC)
        return cfio_stream_commit(dataset->stream, 0);
    return status ? status : note_change(dataset, call);
}

static int send_inquiry(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call,
                        int (*send)(struct cfio_nc_dataset *, struct cfio_nc_call *))
{
    int64_t begin_ns = cfio_call_begin();
    int status = send(dataset, call);

    cfio_call_end(begin_ns, cfio_stream_stats(dataset->stream));
    return status;
}

static int inquire_dim(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call)
{
    struct cfio_nc_dim *dim =
        cfio_nc_dataset_dim(dataset, (int)call->args[CFIO_NC_INQ_DIM_DIMID].number);
    size_t *length = call->args[CFIO_NC_INQ_DIM_LENGTH].data;

    if (!dim || !length)
        return cfio_nc_invoke(dataset->shadow, call);
    if (dim->is_unlimited && (dim->is_stale || dataset->has_vague_lengths)) {
        int status = send_inquiry(dataset, call, cfio_nc_ask);

        if (!status)
            *dim = (struct cfio_nc_dim){*length, true, .group = dim->group};
        return status;
    }
    call->args[CFIO_NC_INQ_DIM_LENGTH].data = NULL;
    int status = cfio_nc_invoke(dataset->shadow, call);
    if (status)
        return status;
    *length = dim->length;
    if (!dim->has_grown || cfio_nc_is_classic(dataset))
        return NC_NOERR;
    /* NetCDF-4 remembers the answer, and chooses the chunks of later variables by it. */
    dim->has_grown = false;
    call->args[CFIO_NC_INQ_DIM_NAME].data = NULL;
    call->args[CFIO_NC_INQ_DIM_LENGTH].data = length;
    return send_inquiry(dataset, call, cfio_nc_post);
}

int cfio_nc_inquire(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call)
{
    if (cfio_nc_doubt_inquiry(dataset, call))
        return send_inquiry(dataset, call, cfio_nc_ask);
    if (call->op == CFIO_NC_INQ_DIM)
        return inquire_dim(dataset, call);
    return cfio_nc_invoke(dataset->shadow, call);
}
