#include "server/replay.h"

#include "common/io_watch.h"
#include "common/log.h"
#include "common/netcdf/library.h"
#include "common/netcdf/message.h"
#include "common/netcdf/pack.h"
#include "common/real.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct cfio_replay {
    const struct cfio_nc_library *library;
    struct cfio_nc_target dataset; /* its table is null unless it is open */
    bool is_unread;                /* it was opened, and the library reads metadata on demand */
    bool may_flush;                /* it has had a put since it was last synced or in define mode */
    int failure;
    int refusal; /* what the program was last told when its definitions could not be written */

    /* The client's settings. The library's are global, and other streams change them. */
    bool has_netcdf4_settings;
    size_t cache_bytes, cache_slots;
    float preemption;
    int threshold, alignment;

    struct cfio_nc_buffer partial; /* a message whose end is yet to come */
    struct cfio_nc_buffer answer;
    size_t answer_sent_bytes;
};

struct delivery {
    struct cfio_replay *replay;
    const char *path;
    bool wants_answer;
};

static int take_settings(struct cfio_replay *replay, const struct cfio_nc_arg *args)
{
    const char *library = args[CFIO_NC_SETTINGS_LIBRARY].data;
    const char *plugins = args[CFIO_NC_SETTINGS_PLUGINS].data;

    if (!replay->library && library && !(replay->library = cfio_nc_library_load(library)))
        cfio_log(CFIO_LOG_ERROR, "cannot load %s; install it on the servers' hosts too", library);
    if (!replay->library || !replay->library->can_replay_classic ||
        (plugins && !replay->library->can_replay_netcdf4))
        return NC_ENOTBUILT;
    if (!plugins)
        return NC_NOERR;
    replay->has_netcdf4_settings = true;
    replay->cache_bytes = (size_t)args[CFIO_NC_SETTINGS_CACHE_BYTES].number;
    replay->cache_slots = (size_t)args[CFIO_NC_SETTINGS_CACHE_SLOTS].number;
    replay->preemption = args[CFIO_NC_SETTINGS_PREEMPTION].real;
    replay->threshold = (int)args[CFIO_NC_SETTINGS_THRESHOLD].number;
    replay->alignment = (int)args[CFIO_NC_SETTINGS_ALIGNMENT].number;
    return cfio_nc_library_add_plugin_paths(replay->library, plugins);
}

static int use_settings(const struct cfio_replay *replay)
{
    if (!replay->has_netcdf4_settings)
        return NC_NOERR;
    /* An alignment cannot be unset, but HDF5's default is to align to 1. */
    int status = replay->alignment
                     ? replay->library->set_alignment(replay->threshold, replay->alignment)
                     : replay->library->set_alignment(1, 1);
    return status ? status
                  : replay->library->set_chunk_cache(replay->cache_bytes, replay->cache_slots,
                                                     replay->preemption);
}

static int create_dataset(const struct cfio_nc_library *library, const char *path,
                          const struct cfio_nc_arg *args, int *ncid)
{
    size_t block_bytes = (size_t)args[CFIO_NC_CREATE_BLOCK_BYTES].number;
    int status = library->set_default_format((int)args[CFIO_NC_CREATE_FORMAT].number, NULL);
    struct stat file;

    if (status)
        return status;
    bool is_new = stat(path, &file) == 0 && file.st_size == 0;

    /* The client has made the file. Both back ends truncate it in place, so it keeps its inode. */
    status =
        library->create(path, (int)args[CFIO_NC_CREATE_MODE].number & ~NC_NOCLOBBER,
                        (size_t)args[CFIO_NC_CREATE_INITIAL_BYTES].number, 0, &block_bytes, ncid);
    /* ext4 takes that for a replacement, and writes the file out at its next close. Let it be now.
     */
    int fd = !status && is_new ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (fd >= 0)
        (void)close(fd);
    return status;
}

static int begin(struct cfio_replay *replay, const char *path, const struct cfio_nc_call *call)
{
    const struct cfio_nc_library *library = replay->library;
    int ncid;

    if (!library || replay->dataset.table)
        return NC_EINTERNAL;
    int status = use_settings(replay);
    if (!status && call->op == CFIO_NC_CREATE) {
        status = create_dataset(library, path, call->args, &ncid);
    } else if (!status) {
        size_t block_bytes = (size_t)call->args[CFIO_NC_OPEN_BLOCK_BYTES].number;

        status =
            library->open(path, (int)call->args[CFIO_NC_OPEN_MODE].number, 0, &block_bytes, &ncid);
    }
    if (status)
        return status;
    const struct cfio_nc_handle *handle = cfio_nc_library_handle(library, ncid);
    if (!handle) {
        (void)library->close(ncid);
        return NC_ENOTBUILT;
    }
    replay->dataset = (struct cfio_nc_target){handle->table, ncid};
    replay->is_unread = call->op == CFIO_NC_OPEN && handle->table->model != NC_FORMATX_NC3;
    return NC_NOERR;
}

static int close_dataset(struct cfio_replay *replay, enum cfio_nc_op how)
{
    struct cfio_nc_target dataset = replay->dataset;
    int flushed = NC_NOERR;

    replay->dataset.table = NULL;
    if (how == CFIO_NC_ABORT)
        return replay->library->abort(dataset.ncid);
    /* The classic close ignores a failure to write its last buffer. */
    if (dataset.table->model == NC_FORMATX_NC3)
        flushed = dataset.table->sync(dataset.ncid);
    int status = replay->library->close(dataset.ncid);
    return status || flushed == NC_EINDEFINE ? status : flushed;
}

/*
 * The program's inquiries, which stay on the client, would have made the library read its
 * variables. It cannot read one any more once a new coordinate has replaced one of its dimensions.
 */
static void read_variables(struct cfio_nc_target dataset)
{
    int variables;

    for (int ncid = dataset.ncid; !dataset.table->inq(ncid, NULL, &variables, NULL, NULL); ncid++)
        for (int varid = 0; varid < variables; varid++)
            (void)cfio_nc_inq_var(dataset.table, ncid, varid, NULL, NULL, NULL);
}

static bool needs_dataset(enum cfio_nc_op op)
{
    return op != CFIO_NC_SETTINGS && op != CFIO_NC_CREATE && op != CFIO_NC_OPEN;
}

static int make_call(struct cfio_replay *replay, const char *path, const struct cfio_nc_call *call)
{
    int status;

    if (replay->is_unread && cfio_nc_signatures[call->op].class == CFIO_NC_CLASS_DEFINE) {
        read_variables(replay->dataset);
        replay->is_unread = false;
    }
    switch (call->op) {
    case CFIO_NC_SETTINGS:
        return take_settings(replay, call->args);
    case CFIO_NC_CREATE:
    case CFIO_NC_OPEN:
        return begin(replay, path, call);
    case CFIO_NC_CLOSE:
    case CFIO_NC_ABORT:
        return close_dataset(replay, call->op);
    case CFIO_NC_DEF_VAR:
        status = use_settings(replay);
        return status ? status : cfio_nc_invoke(replay->dataset, call);
    default:
        return cfio_nc_invoke(replay->dataset, call);
    }
}

static bool is_about_mode(int status)
{
    return status == NC_NOERR || status == NC_EINDEFINE || status == NC_ENOTINDEFINE;
}

/* The program has gone on with the shadow's outcome, so any other is a failure. */
static int check_outcome(const struct cfio_nc_call *call, int status, const char *path)
{
    /* Either way the dataset is now in the mode that was asked for. */
    if ((call->op == CFIO_NC_REDEF || call->op == CFIO_NC_ENDDEF) && is_about_mode(status) &&
        is_about_mode(call->status))
        return NC_NOERR;
    if (status && status != call->status)
        return status;
    if (status == call->status && (status || cfio_nc_results_match(call)))
        return NC_NOERR;
    cfio_log(CFIO_LOG_ERROR,
             "%s: the dataset is not as its writer saw it; if nothing else writes to it, "
             "report this and add the file to CFIO_EXCLUDE",
             path);
    return NC_EINTERNAL;
}

static int prepare_answer(struct cfio_replay *replay, struct cfio_nc_call *call, int status)
{
    cfio_nc_buffer_clear(&replay->answer);
    replay->answer_sent_bytes = 0;
    call->status = status;
    if ((call->op == CFIO_NC_ENDDEF || call->op == CFIO_NC_SYNC) && status != NC_ENOTINDEFINE)
        replay->refusal = status;
    int failure = cfio_nc_pack_answer(replay->dataset, call);
    return failure ? failure : cfio_nc_encode(&replay->answer, call, false);
}

/* A sync would take a NetCDF-4 dataset out of define mode, behind the program's back. */
static void track_puts(struct cfio_replay *replay, enum cfio_nc_op op, int status)
{
    enum cfio_nc_class class = cfio_nc_signatures[op].class;

    if (op == CFIO_NC_PUT && status == NC_NOERR)
        replay->may_flush = true;
    else if (class == CFIO_NC_CLASS_CONTROL || class == CFIO_NC_CLASS_DEFINE)
        replay->may_flush = false;
}

static int take_message(void *context, const void *message, size_t bytes, bool is_last)
{
    const struct delivery *delivery = context;
    struct cfio_replay *replay = delivery->replay;
    struct cfio_nc_arg args[CFIO_NC_MAX_ARGS];
    struct cfio_nc_call call = {.args = args};
    int failure = cfio_nc_decode(message, bytes, &call);

    if (failure || call.op == CFIO_NC_MORE)
        return failure;
    if (needs_dataset(call.op) && !replay->dataset.table)
        return NC_EINTERNAL;
    failure = cfio_nc_unpack_request(replay->dataset, &call);
    if (!failure) {
        int status = make_call(replay, delivery->path, &call);

        track_puts(replay, call.op, status);
        failure = delivery->wants_answer && is_last ? prepare_answer(replay, &call, status)
                                                    : check_outcome(&call, status, delivery->path);
    }
    cfio_nc_release(replay->dataset, &call);
    return failure;
}

/* The client asks for the rest of a long answer with CFIO_NC_MORE. */
static void send_answer(struct cfio_replay *replay, struct cfio_answer *answer)
{
    answer->bytes = MIN(answer->bytes, replay->answer.bytes - replay->answer_sent_bytes);
    if (answer->bytes)
        memcpy(answer->data, replay->answer.data + replay->answer_sent_bytes, answer->bytes);
    replay->answer_sent_bytes += answer->bytes;
    if (replay->answer_sent_bytes == replay->answer.bytes) {
        cfio_nc_buffer_clear(&replay->answer);
        replay->answer_sent_bytes = 0;
    }
}

static int close_watched(struct cfio_replay *replay)
{
    cfio_io_watch_begin();
    return cfio_io_watch_end(close_dataset(replay, CFIO_NC_CLOSE));
}

int cfio_replay_apply(struct cfio_replay **state, const char *path, const void *record,
                      size_t bytes, struct cfio_answer *answer)
{
    if (!*state && !(*state = calloc(1, sizeof **state)))
        return NC_ENOMEM;
    struct cfio_replay *replay = *state;
    struct delivery delivery = {replay, path, answer != NULL};

    cfio_io_watch_begin();
    if (!replay->failure)
        replay->failure = cfio_nc_split(&replay->partial, record, bytes, take_message, &delivery);
    replay->failure = cfio_io_watch_end(replay->failure);
    /* Every later call on the file fails too, so save what has been written. */
    if (replay->failure && replay->dataset.table)
        (void)close_watched(replay);
    if (answer)
        send_answer(replay, answer);
    return replay->failure;
}

/* A program may give up on a dataset that it cannot close. Our own attempts then fail alike. */
static int unless_told(const struct cfio_replay *replay, int status)
{
    return status == replay->refusal ? NC_NOERR : status;
}

int cfio_replay_flush(struct cfio_replay *replay)
{
    if (!replay->dataset.table || !replay->may_flush)
        return NC_NOERR;
    replay->may_flush = false;
    cfio_io_watch_begin();
    return unless_told(replay,
                       cfio_io_watch_end(replay->dataset.table->sync(replay->dataset.ncid)));
}

int cfio_replay_end(struct cfio_replay *replay)
{
    if (!replay)
        return NC_NOERR;
    int status = replay->dataset.table ? unless_told(replay, close_watched(replay)) : NC_NOERR;

    cfio_nc_buffer_free(&replay->partial);
    cfio_nc_buffer_free(&replay->answer);
    free(replay);
    return status;
}

const char *cfio_replay_describe(int failure)
{
    __typeof__(&nc_strerror) describe = failure < 0 ? cfio_real_find("nc_strerror") : NULL;

    if (describe)
        return describe(failure);
    return failure < 0 ? "NetCDF: Unknown error" : strerror(failure);
}
