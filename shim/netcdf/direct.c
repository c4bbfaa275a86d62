#include "shim/netcdf/direct.h"

#include "common/netcdf/measure.h"
#include "common/netcdf/values.h"
#include "shim/client.h"
#include "shim/ledger.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

struct direct {
    NC_Dispatch table; /* the library's, but for the functions below */
    const NC_Dispatch *real;
    struct cfio_nc_handle *handle;
    struct cfio_file_stats *stats;
    const char *why;
    ino_t held_inode; /* or zero */
};

/* If two libraries use one slot, the second dataset's bytes are not counted. */
static struct direct *_Atomic by_slot[CFIO_NC_SLOTS];

static struct direct *_Atomic *slot_of(int ncid)
{
    return &by_slot[(unsigned)ncid >> CFIO_NC_GROUP_BITS];
}

/* `stride` is null for an array call. */
static int put(int ncid, int varid, const size_t *start, const size_t *count,
               const ptrdiff_t *stride, const void *values, nc_type type)
{
    struct direct *direct = *slot_of(ncid);
    const NC_Dispatch *real = direct->real;
    nc_type file_type;
    int rank;

    /* One call may come back through the table as many. */
    direct->handle->table = real;
    int status = stride ? real->put_vars(ncid, varid, start, count, stride, values, type)
                        : real->put_vara(ncid, varid, start, count, values, type);
    direct->handle->table = &direct->table;
    if (!cfio_nc_took_effect(status) || cfio_nc_inq_var(real, ncid, varid, &file_type, &rank, NULL))
        return status;

    size_t bytes = cfio_nc_atomic_bytes(cfio_nc_memory_type(type, file_type));
    if (!bytes)
        (void)real->inq_type(ncid, file_type, NULL, &bytes);
    for (int d = 0; d < rank; d++)
        bytes *= count[d];
    cfio_stats_direct(direct->stats, bytes, direct->why);
    return status;
}

static int put_array(int ncid, int varid, const size_t *start, const size_t *count,
                     const void *values, nc_type type)
{
    return put(ncid, varid, start, count, NULL, values, type);
}

static const NC_Dispatch *forget(int ncid)
{
    struct direct *direct = atomic_exchange(slot_of(ncid), NULL);
    const NC_Dispatch *real = direct->real;

    direct->handle->table = real;
    if (direct->held_inode)
        cfio_ledger_release(direct->held_inode);
    free(direct);
    return real;
}

static int close_direct(int ncid, void *memory)
{
    /* A group cannot be closed. */
    const NC_Dispatch *real = ncid & CFIO_NC_GROUP_MASK ? (*slot_of(ncid))->real : forget(ncid);

    return real->close(ncid, memory);
}

static int abort_direct(int ncid)
{
    return forget(ncid)->abort(ncid);
}

static void watch(const struct cfio_nc_opening *opening, int ncid, const char *why, bool is_new)
{
    struct cfio_nc_handle *handle = cfio_nc_library_handle(opening->library, ncid);
    struct cfio_file_stats *stats = cfio_stats_file(opening->path);
    struct direct *direct = handle ? malloc(sizeof *direct) : NULL, *none = NULL;
    struct stat file;

    cfio_stats_direct(stats, 0, why);
    if (!direct || !atomic_compare_exchange_strong(slot_of(ncid), &none, direct)) {
        free(direct);
        return;
    }
    *direct = (struct direct){*handle->table, handle->table, handle, stats, why, 0};
    direct->table.put_vara = put_array;
    direct->table.put_vars = put;
    direct->table.close = close_direct;
    direct->table.abort = abort_direct;
    handle->table = &direct->table;
    /* The guard has not seen the library's descriptor. */
    if (is_new && !stat(opening->path, &file) && S_ISREG(file.st_mode)) {
        direct->held_inode = file.st_ino;
        cfio_ledger_hold(file.st_ino);
    }
}

int cfio_nc_open_real(const struct cfio_nc_opening *opening)
{
    const struct cfio_nc_library *library = opening->library;

    if (opening->creates)
        return library->create(opening->path, opening->mode, opening->initial_bytes,
                               opening->base_pe, opening->block_bytes, opening->ncid);
    return library->open(opening->path, opening->mode, opening->base_pe, opening->block_bytes,
                         opening->ncid);
}

static bool writes_storage(const struct cfio_nc_opening *opening)
{
    return opening->path && (opening->creates || opening->mode & NC_WRITE) &&
           (!(opening->mode & (NC_DISKLESS | NC_INMEMORY)) || opening->mode & NC_PERSIST);
}

static bool is_missing(const char *path)
{
    struct stat file;

    cfio_thread_inside++;
    bool missing = lstat(path, &file) && errno == ENOENT;
    cfio_thread_inside--;
    return missing;
}

int cfio_nc_open_direct(const struct cfio_nc_opening *opening, const char *why)
{
    if (!writes_storage(opening))
        return cfio_nc_open_real(opening);
    struct cfio_nc_opening with_ncid = *opening;
    int ncid;
    /* A new dataset waits for nothing, so the guard must not see it. A URL may name an old one. */
    bool is_new =
        opening->creates && cfio_nc_is_plain_path(opening->path) && is_missing(opening->path);

    with_ncid.ncid = &ncid;
    cfio_thread_inside += is_new;
    int status = cfio_nc_open_real(&with_ncid);
    if (!status)
        watch(opening, ncid, why, is_new);
    cfio_thread_inside -= is_new;
    if (!status && opening->ncid)
        *opening->ncid = ncid;
    return status;
}
