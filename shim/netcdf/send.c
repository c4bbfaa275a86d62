#include "shim/netcdf/send.h"

#include "common/netcdf/message.h"
#include "common/netcdf/pack.h"
#include "shim/client.h"

#include <stdlib.h>
#include <string.h>

/* The end of a staging block is not worth a record if it is shorter than this. */
#define MIN_RECORD_BYTES (4 * CFIO_KIB)

/* Most answers are short, and their length comes with their first part. */
#define FIRST_ANSWER_BYTES (4 * CFIO_KIB)

/* A call that the shadow has made but the server never gets would leave them apart. */
static int fail(struct cfio_nc_dataset *dataset, int status)
{
    if (status)
        dataset->failure = status;
    return status;
}

int cfio_nc_queue(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call)
{
    struct cfio_nc_target view = cfio_nc_view(dataset);
    int status = cfio_nc_pack_request(view, call);

    if (!status)
        status = cfio_nc_encode(&dataset->outbox, call, false);
    cfio_nc_release(view, call);
    return fail(dataset, status);
}

/* Copies bytes `from` to `to` of the outbox, the source and their padding, put end to end. */
static void fill_record(char *record, size_t from, size_t to, const struct cfio_nc_buffer *outbox,
                        const struct cfio_nc_source *source)
{
    size_t head_end = MAX(from, MIN(to, outbox->bytes));
    size_t source_end = MAX(head_end, MIN(to, outbox->bytes + source->bytes));

    if (head_end > from)
        memcpy(record, outbox->data + from, head_end - from);
    if (source_end > head_end)
        source->fill(source->context, record + (head_end - from), source_end - head_end);
    memset(record + (source_end - from), 0, to - source_end);
}

/* Stages the outbox and a source. Publishes every record but the last, and returns its length. */
static size_t stage(struct cfio_nc_dataset *dataset, const struct cfio_nc_source *source)
{
    size_t total = dataset->outbox.bytes + roundup(source->bytes, CFIO_NC_ALIGN);

    for (size_t done = 0;;) {
        size_t bytes = total - done;
        char *record = cfio_stream_reserve(dataset->stream, MIN(bytes, MIN_RECORD_BYTES), &bytes);

        bytes -= bytes % CFIO_NC_ALIGN;
        fill_record(record, done, done + bytes, &dataset->outbox, source);
        done += bytes;
        if (done == total) {
            cfio_nc_buffer_clear(&dataset->outbox);
            return bytes;
        }
        cfio_stream_publish(dataset->stream, bytes);
    }
}

static const struct cfio_nc_source no_source;

int cfio_nc_flush(struct cfio_nc_dataset *dataset)
{
    if (dataset->outbox.bytes)
        cfio_stream_publish(dataset->stream, stage(dataset, &no_source));
    return cfio_stream_settle(dataset->stream);
}

int cfio_nc_post(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call)
{
    int failure = cfio_nc_queue(dataset, call);

    return failure ? failure : cfio_nc_flush(dataset);
}

/* Adds the rest of a long answer to its first part. */
static int fetch_rest(struct cfio_nc_dataset *dataset, struct cfio_nc_buffer *answer)
{
    size_t done = answer->bytes, total = cfio_nc_message_bytes(answer->data);
    int failure = total < done || !cfio_nc_buffer_extend(answer, total - done) ? NC_ENOMEM : 0;

    while (!failure && done < total) {
        size_t bytes = MIN(total - done, CFIO_REPLAY_ANSWER_MAX);

        failure = cfio_nc_queue(dataset, &(struct cfio_nc_call){.op = CFIO_NC_MORE});
        if (!failure)
            failure = cfio_stream_ask(dataset->stream, stage(dataset, &no_source),
                                      answer->data + done, &bytes);
        if (!failure && !bytes)
            failure = NC_EINTERNAL;
        done += bytes;
    }
    return failure;
}

/* Publishes the last record of a call, and takes the answer. */
static int await_answer(struct cfio_nc_dataset *dataset, size_t record_bytes,
                        const struct cfio_nc_call *call)
{
    uint64_t first[FIRST_ANSWER_BYTES / sizeof(uint64_t)];
    size_t bytes = sizeof first;
    struct cfio_nc_buffer whole = {0};
    struct cfio_nc_arg args[CFIO_NC_MAX_ARGS];
    struct cfio_nc_call answer = {.args = args};
    int failure = cfio_stream_ask(dataset->stream, record_bytes, first, &bytes);

    dataset->has_asked = true;
    if (!failure)
        failure =
            bytes < CFIO_NC_ALIGN ? NC_EINTERNAL : cfio_nc_buffer_append(&whole, first, bytes);
    if (!failure)
        failure = fetch_rest(dataset, &whole);
    if (!failure)
        failure = cfio_nc_decode(whole.data, whole.bytes, &answer);
    if (!failure)
        failure = cfio_nc_unpack_answer(cfio_nc_view(dataset), &answer, call);
    cfio_nc_buffer_free(&whole);
    return failure ? fail(dataset, failure) : answer.status;
}

int cfio_nc_ask(struct cfio_nc_dataset *dataset, struct cfio_nc_call *call)
{
    int failure = cfio_nc_queue(dataset, call);

    return failure ? failure : await_answer(dataset, stage(dataset, &no_source), call);
}

int cfio_nc_send_put(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call,
                     const struct cfio_nc_source *source)
{
    if (fail(dataset, cfio_nc_encode(&dataset->outbox, call, true)))
        return dataset->failure;
    size_t record_bytes = stage(dataset, source);

    if (*source->must_ask)
        return await_answer(dataset, record_bytes, call);
    cfio_stream_publish(dataset->stream, record_bytes);
    return NC_NOERR;
}

int cfio_nc_queue_settings(struct cfio_nc_dataset *dataset, bool is_first)
{
    const struct cfio_nc_library *library = dataset->library;
    struct cfio_nc_cache cache = {0};
    int threshold = 0, alignment = 0;
    char *plugins = NULL;

    if (!cfio_nc_is_classic(dataset))
        (void)library->get_chunk_cache(&cache.bytes, &cache.slots, &cache.preemption);
    if (!is_first && cache.bytes == dataset->cache.bytes && cache.slots == dataset->cache.slots &&
        cache.preemption == dataset->cache.preemption)
        return NC_NOERR;
    dataset->cache = cache;
    if (!cfio_nc_is_classic(dataset)) {
        (void)library->get_alignment(&threshold, &alignment);
        if (!(plugins = cfio_nc_library_plugin_paths(library)))
            return fail(dataset, NC_ENOMEM);
    }
    struct cfio_nc_arg args[] = {
        [CFIO_NC_SETTINGS_LIBRARY].data = library->path,
        [CFIO_NC_SETTINGS_PLUGINS].data = plugins,
        [CFIO_NC_SETTINGS_CACHE_BYTES].number = (int64_t)cache.bytes,
        [CFIO_NC_SETTINGS_CACHE_SLOTS].number = (int64_t)cache.slots,
        [CFIO_NC_SETTINGS_PREEMPTION].real = cache.preemption,
        [CFIO_NC_SETTINGS_THRESHOLD].number = threshold,
        [CFIO_NC_SETTINGS_ALIGNMENT].number = alignment,
    };
    int failure = cfio_nc_queue(dataset, &(struct cfio_nc_call){CFIO_NC_SETTINGS, 0, 0, args});

    free(plugins);
    return failure;
}
