#include "shim/netcdf/recall.h"

#include "common/netcdf/message.h"
#include "common/netcdf/pack.h"

#include <endian.h>
#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

/* A memory is of use only until its file has landed, so few are kept. */
#define MAX_MEMORIES      64
#define MAX_HISTORY_BYTES (4 * CFIO_MIB)
#define MAX_TOTAL_BYTES   (8 * CFIO_MIB)

struct cfio_nc_memory {
    uint64_t stream;
    dev_t device;
    const struct cfio_nc_library *library;
    int format;
    struct cfio_nc_buffer history, dims;
    struct cfio_nc_memory *prev, *next;
};

static struct cfio_nc_memory *memories; /* the oldest first */
static size_t memory_count, total_bytes;
static pthread_mutex_t memories_lock = PTHREAD_MUTEX_INITIALIZER;

/*
 * A classic file gives back all that was defined. A NetCDF-4 file may renumber, reorder and add to
 * its definitions, unless they are plain and were made in one go.
 */
static bool reads_back(const struct cfio_nc_dataset *dataset)
{
    /* Under NC_SHARE, nc_redef reads the header again and so drops changes made in data mode. */
    if (cfio_nc_is_classic(dataset))
        return dataset->is_defining || !(dataset->handle->mode & NC_SHARE);
    return dataset->phase == CFIO_NC_PHASE_FRESH &&
           (dataset->is_mirroring || !dataset->is_intricate);
}

void cfio_nc_recall_note(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call,
                         const void *message)
{
    /* The fill mode becomes part of each NetCDF-4 variable that is defined under it. */
    bool defines = cfio_nc_signatures[call->op].class == CFIO_NC_CLASS_DEFINE ||
                   (call->op == CFIO_NC_SET_FILL && dataset->phase == CFIO_NC_PHASE_FRESH);

    if (!dataset->can_recall || !defines)
        return;
    dataset->can_recall =
        message && reads_back(dataset) && dataset->history.bytes < MAX_HISTORY_BYTES &&
        !cfio_nc_buffer_append(&dataset->history, message, cfio_nc_message_bytes(message));
    if (!dataset->can_recall)
        cfio_nc_buffer_free(&dataset->history);
}

static void unlist(struct cfio_nc_memory *memory)
{
    DL_DELETE(memories, memory);
    memory_count--;
    total_bytes -= memory->history.room;
}

void cfio_nc_recall_keep(struct cfio_nc_dataset *dataset)
{
    if (!dataset->can_recall || dataset->is_remote || dataset->has_vague_lengths)
        return;
    struct cfio_nc_memory *memory = malloc(sizeof *memory);
    if (!memory)
        return;
    *memory = (struct cfio_nc_memory){
        .stream = cfio_stream_plan(dataset->stream)->stream,
        .device = dataset->device,
        .library = dataset->library,
        .format = dataset->format,
        .history = dataset->history,
        .dims = dataset->dims,
    };
    dataset->history = dataset->dims = (struct cfio_nc_buffer){0};

    pthread_mutex_lock(&memories_lock);
    DL_APPEND(memories, memory);
    memory_count++;
    total_bytes += memory->history.room;
    while (memory_count > MAX_MEMORIES || total_bytes > MAX_TOTAL_BYTES) {
        struct cfio_nc_memory *oldest = memories;

        unlist(oldest);
        cfio_nc_recall_free(oldest);
    }
    pthread_mutex_unlock(&memories_lock);
}

struct cfio_nc_memory *cfio_nc_recall_take(const struct cfio_nc_library *library, dev_t device,
                                           uint64_t stream)
{
    struct cfio_nc_memory *memory;

    pthread_mutex_lock(&memories_lock);
    DL_SEARCH_SCALAR(memories, memory, stream, stream);
    if (memory && memory->library == library && memory->device == device)
        unlist(memory);
    else
        memory = NULL;
    pthread_mutex_unlock(&memories_lock);
    return memory;
}

int cfio_nc_recall_format(const struct cfio_nc_memory *memory)
{
    return memory->format;
}

static int redo(void *context, const void *message, size_t bytes, bool is_last)
{
    const struct cfio_nc_dataset *dataset = context;
    struct cfio_nc_arg args[CFIO_NC_MAX_ARGS];
    struct cfio_nc_call call = {.args = args};
    int status = cfio_nc_decode(message, bytes, &call);

    (void)is_last;
    if (status)
        return status;
    status = cfio_nc_unpack_request(dataset->shadow, &call);
    if (!status && cfio_nc_invoke(dataset->self, &call) != call.status)
        status = NC_EINTERNAL;
    cfio_nc_release(dataset->shadow, &call);
    return status;
}

/* After an open, a number that was in "native" byte order has that order's name. */
static int name_byte_orders(struct cfio_nc_target shadow)
{
    int native = BYTE_ORDER == LITTLE_ENDIAN ? NC_ENDIAN_LITTLE : NC_ENDIAN_BIG;
    int variables = 0, status = shadow.table->inq(shadow.ncid, NULL, &variables, NULL, NULL);

    for (int varid = 0; varid < variables && !status; varid++) {
        nc_type type;
        int endian;

        status = shadow.table->inq_var_all(shadow.ncid, varid, NULL, &type, NULL, NULL, NULL, NULL,
                                           NULL, NULL, NULL, NULL, NULL, NULL, NULL, &endian, NULL,
                                           NULL, NULL);
        if (!status && endian == NC_ENDIAN_NATIVE && type < NC_STRING && type != NC_CHAR)
            status = shadow.table->def_var_endian(shadow.ncid, varid, native);
    }
    return status;
}

int cfio_nc_recall_restore(struct cfio_nc_dataset *dataset, const struct cfio_nc_memory *memory)
{
    struct cfio_nc_target self = dataset->self;
    struct cfio_nc_buffer unused = {0};
    int status = cfio_nc_buffer_append(&dataset->dims, memory->dims.data, memory->dims.bytes);

    dataset->is_mirroring = true;
    if (!status)
        status = cfio_nc_split(&unused, memory->history.data, memory->history.bytes, redo, dataset);
    if (!status && !cfio_nc_is_classic(dataset))
        status = name_byte_orders(dataset->shadow);
    if (!status)
        status = self.table->_enddef(self.ncid, 0, 1, 0, 1);
    if (!status)
        status = self.table->set_fill(self.ncid, NC_FILL, NULL);
    dataset->is_mirroring = false;
    return status;
}

void cfio_nc_recall_free(struct cfio_nc_memory *memory)
{
    if (!memory)
        return;
    cfio_nc_buffer_free(&memory->history);
    cfio_nc_buffer_free(&memory->dims);
    free(memory);
}
