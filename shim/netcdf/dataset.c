#include "shim/netcdf/dataset.h"

#include "shim/client.h"
#include "shim/netcdf/recall.h"
#include "shim/netcdf/send.h"
#include "shim/netcdf/shadow.h"
#include "shim/netcdf/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

/* Our table's functions get only an ncid, so datasets of all libraries share these slots. */
static struct cfio_nc_dataset *_Atomic by_slot[CFIO_NC_SLOTS];
static struct cfio_nc_dataset *netcdf4_datasets;
static pthread_mutex_t datasets_lock = PTHREAD_MUTEX_INITIALIZER;

static int slot_of(int ncid)
{
    return (int)((unsigned)ncid >> CFIO_NC_GROUP_BITS);
}

struct cfio_nc_dataset *cfio_nc_dataset_find(int ncid)
{
    return atomic_load_explicit(&by_slot[slot_of(ncid)], memory_order_relaxed);
}

static bool is_on(const struct cfio_nc_dataset *dataset, const struct stat *file)
{
    return dataset->inode == file->st_ino && dataset->device == file->st_dev;
}

struct cfio_nc_dataset *cfio_nc_dataset_find_netcdf4(const struct stat *file)
{
    struct cfio_nc_dataset *dataset;

    pthread_mutex_lock(&datasets_lock);
    DL_FOREACH (netcdf4_datasets, dataset)
        if (!file || is_on(dataset, file))
            break;
    pthread_mutex_unlock(&datasets_lock);
    return dataset;
}

void cfio_nc_dataset_expect_writer(const struct stat *file)
{
    struct cfio_nc_dataset *dataset;

    pthread_mutex_lock(&datasets_lock);
    DL_FOREACH (netcdf4_datasets, dataset)
        if (is_on(dataset, file))
            dataset->has_vague_lengths = true;
    pthread_mutex_unlock(&datasets_lock);
}

/* Moves the shadow to the first slot that is free, both in its library and here. */
static int take_slot(struct cfio_nc_dataset *dataset)
{
    struct cfio_nc_handle *handle = dataset->handle;
    int slot = 1;

    pthread_mutex_lock(&datasets_lock);
    if (cfio_nc_dataset_find(handle->ncid) == dataset)
        by_slot[slot_of(handle->ncid)] = NULL;
    while (slot < CFIO_NC_SLOTS && (by_slot[slot] || (slot != slot_of(handle->ncid) &&
                                                      dataset->library->move_handle(handle, slot))))
        slot++;
    if (slot < CFIO_NC_SLOTS)
        by_slot[slot] = dataset;
    pthread_mutex_unlock(&datasets_lock);
    dataset->shadow.ncid = dataset->self.ncid = handle->ncid;
    return slot < CFIO_NC_SLOTS ? NC_NOERR : NC_ENFILE;
}

static bool can_shadow(const struct cfio_nc_library *library, const struct cfio_nc_handle *handle)
{
    return handle && (handle->table->model == NC_FORMATX_NC3 ||
                      (handle->table->model == NC_FORMATX_NC_HDF5 && library->can_replay_netcdf4));
}

struct cfio_nc_dataset *cfio_nc_dataset_make(const struct cfio_nc_library *library, int mode)
{
    static atomic_ulong shadows;
    char path[64];
    int ncid;

    /* An abort deletes the file of this name, so none can exist. HDF5 wants each name once. */
    snprintf(path, sizeof path, "/dev/null/cfio-shadow-%lu", ++shadows);
    if (library->create(path, mode | NC_DISKLESS, 0, 0, NULL, &ncid))
        return NULL;
    struct cfio_nc_handle *handle = cfio_nc_library_handle(library, ncid);
    struct cfio_nc_dataset *dataset = can_shadow(library, handle) ? malloc(sizeof *dataset) : NULL;
    if (!dataset) {
        (void)library->abort(ncid);
        return NULL;
    }
    *dataset = (struct cfio_nc_dataset){
        .library = library,
        .handle = handle,
        .shadow_path = handle->path,
        .shadow = {handle->table, ncid},
        .self = {cfio_nc_table(handle->table->model), ncid},
        .is_defining = true,
        .has_changed = true,
        .can_recall = true,
    };
    if (handle->table->inq_format(ncid, &dataset->format) || take_slot(dataset)) {
        cfio_nc_dataset_discard(dataset);
        return NULL;
    }
    handle->table = dataset->self.table;
    return dataset;
}

int cfio_nc_dataset_present(struct cfio_nc_dataset *dataset, const char *path, int mode)
{
    char *copy = strdup(path);

    if (!copy)
        return NC_ENOMEM;
    dataset->handle->path = copy;
    dataset->handle->mode = mode;
    int status = take_slot(dataset);
    if (!cfio_nc_is_classic(dataset)) {
        pthread_mutex_lock(&datasets_lock);
        DL_PREPEND(netcdf4_datasets, dataset);
        pthread_mutex_unlock(&datasets_lock);
    }
    return status;
}

/* Frees our part, and gives the shadow its own path and table back. */
static void detach(struct cfio_nc_dataset *dataset)
{
    struct cfio_nc_handle *handle = dataset->handle;

    pthread_mutex_lock(&datasets_lock);
    if (cfio_nc_dataset_find(handle->ncid) == dataset)
        by_slot[slot_of(handle->ncid)] = NULL;
    if (dataset->prev)
        DL_DELETE(netcdf4_datasets, dataset);
    pthread_mutex_unlock(&datasets_lock);
    if (handle->path != dataset->shadow_path)
        free(handle->path);
    handle->path = dataset->shadow_path;
    handle->table = dataset->shadow.table;
    cfio_nc_buffer_free(&dataset->outbox);
    cfio_nc_buffer_free(&dataset->dims);
    cfio_nc_buffer_free(&dataset->history);
    free(dataset);
}

void cfio_nc_dataset_discard(struct cfio_nc_dataset *dataset)
{
    const struct cfio_nc_library *library = dataset->library;
    int ncid = dataset->handle->ncid;

    detach(dataset);
    (void)library->abort(ncid);
}

/* HDF5 takes at least this long to make a variable, however small. */
#define NETCDF4_VARIABLE_NS 200000

static void foresee_variables(const struct cfio_nc_dataset *dataset)
{
    int variables;

    if (!cfio_nc_is_classic(dataset) && !dataset->was_opened &&
        !dataset->shadow.table->inq(dataset->shadow.ncid, NULL, &variables, NULL, NULL))
        cfio_stream_foresee(dataset->stream, (uint64_t)variables * NETCDF4_VARIABLE_NS);
}

static int end_stream(struct cfio_nc_dataset *dataset, enum cfio_nc_op how)
{
    struct cfio_nc_call call = {.op = how};
    int status = cfio_nc_dataset_failure(dataset);

    foresee_variables(dataset);
    /* After a failure the server closes the dataset when the stream ends. */
    if (!status && how == CFIO_NC_CLOSE && cfio_nc_shadow_can_close(dataset))
        status = cfio_nc_post(dataset, &call);
    else if (!status)
        status = cfio_nc_ask(dataset, &call);
    int failure = cfio_stream_commit(dataset->stream, CFIO_COMMIT_CLOSE);
    if (!status && !failure && how == CFIO_NC_CLOSE)
        cfio_nc_recall_keep(dataset);
    cfio_stream_free(dataset->stream);
    return status ? status : failure;
}

int cfio_nc_dataset_end(struct cfio_nc_dataset *dataset, enum cfio_nc_op how)
{
    struct cfio_nc_handle *handle = dataset->handle;
    const NC_Dispatch *own_table = dataset->self.table;
    /* A forked child leaves the stream to its parent. */
    int status = cfio_client_state == CFIO_CLIENT_OFF ? NC_NOERR : end_stream(dataset, how);

    detach(dataset);
    (void)handle->table->abort(handle->ncid);
    /* The library keeps the handle if a close fails. Our table then refuses its ncid. */
    handle->table = own_table;
    handle->state = NULL;
    return status;
}

int cfio_nc_dataset_failure(struct cfio_nc_dataset *dataset)
{
    if (cfio_client_state == CFIO_CLIENT_OFF)
        return NC_EPERM; /* in a forked child */
    return dataset->failure ? dataset->failure : cfio_stream_failure(dataset->stream);
}

struct cfio_nc_dim *cfio_nc_dataset_dim(const struct cfio_nc_dataset *dataset, int dimid)
{
    if (dimid < 0 || (size_t)dimid >= dataset->dims.bytes / sizeof(struct cfio_nc_dim))
        return NULL;
    return (struct cfio_nc_dim *)dataset->dims.data + dimid;
}

int cfio_nc_dataset_add_dim(struct cfio_nc_dataset *dataset, int dimid, struct cfio_nc_dim dim)
{
    if (dimid < 0)
        return NC_EBADDIM;
    while (!cfio_nc_dataset_dim(dataset, dimid))
        if (cfio_nc_buffer_append(&dataset->dims, &(struct cfio_nc_dim){0}, sizeof dim))
            return NC_ENOMEM;
    *cfio_nc_dataset_dim(dataset, dimid) = dim;
    return NC_NOERR;
}
