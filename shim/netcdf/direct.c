#include "shim/netcdf/direct.h"

#include "common/netcdf/measure.h"
#include "common/netcdf/values.h"
#include "shim/client.h"
#include "shim/ledger.h"
#include "shim/netcdf/pace.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Timing a tiny put takes a good part as long as making it, so of many only some are timed. */
#define TINY_PUT_BYTES 1024
#define SAMPLE_PERIOD  7

struct direct {
    NC_Dispatch table; /* the library's, but for the functions below */
    const NC_Dispatch *real;
    struct cfio_nc_handle *handle;
    struct cfio_file_stats *stats;
    const char *why;
    ino_t held_inode; /* or zero */
    struct cfio_nc_pace pace;
    uint64_t tiny_puts;
};

/* If two libraries use one slot, the second dataset's bytes are not counted. */
static struct direct *_Atomic by_slot[CFIO_NC_SLOTS];

static struct direct *_Atomic *slot_of(int ncid)
{
    return &by_slot[(unsigned)ncid >> CFIO_NC_GROUP_BITS];
}

static int end_call(struct cfio_nc_pace pace, enum cfio_series_call call, int64_t begin_ns,
                    int status)
{
    cfio_nc_pace_note(
        &pace, begin_ns,
        CFIO_SERIES_SAMPLE(call, .took_ns = cfio_series_clock(pace.series) - begin_ns));
    return status;
}

/* Zero for some of the calls that the library refuses. */
static size_t bytes_of(const NC_Dispatch *real, int ncid, int varid, const size_t *count,
                       nc_type type)
{
    nc_type file_type;
    int rank;

    if (cfio_nc_inq_var(real, ncid, varid, &file_type, &rank, NULL) || (rank && !count))
        return 0;
    size_t bytes = cfio_nc_atomic_bytes(cfio_nc_memory_type(type, file_type));
    if (!bytes)
        (void)real->inq_type(ncid, file_type, NULL, &bytes);
    for (int d = 0; d < rank; d++)
        bytes *= count[d];
    return bytes;
}

/* `stride` is null for an array call. */
static int put(int ncid, int varid, const size_t *start, const size_t *count,
               const ptrdiff_t *stride, const void *values, nc_type type)
{
    struct direct *direct = *slot_of(ncid);
    const NC_Dispatch *real = direct->real;
    size_t bytes = bytes_of(real, ncid, varid, count, type);
    bool is_sampled = bytes < TINY_PUT_BYTES && ++direct->tiny_puts > SAMPLE_PERIOD;
    int64_t begin_ns = is_sampled && direct->tiny_puts % SAMPLE_PERIOD
                           ? 0
                           : cfio_series_clock(direct->pace.series);

    /* One call may come back through the table as many. */
    direct->handle->table = real;
    int status = stride ? real->put_vars(ncid, varid, start, count, stride, values, type)
                        : real->put_vara(ncid, varid, start, count, values, type);
    direct->handle->table = &direct->table;
    if (cfio_nc_took_effect(status))
        cfio_stats_direct(direct->stats, bytes, direct->why);
    if (begin_ns)
        cfio_nc_pace_note(&direct->pace, begin_ns,
                          CFIO_SERIES_SAMPLE(CFIO_SERIES_WRITE, .took_ns = cfio_now_ns() - begin_ns,
                                             .untimed = is_sampled ? SAMPLE_PERIOD - 1 : 0));
    return status;
}

static int put_array(int ncid, int varid, const size_t *start, const size_t *count,
                     const void *values, nc_type type)
{
    return put(ncid, varid, start, count, NULL, values, type);
}

static int enddef_direct(int ncid, size_t header_free, size_t fixed_align, size_t fixed_free,
                         size_t record_align)
{
    const struct direct *direct = *slot_of(ncid);
    int64_t begin_ns = cfio_series_clock(direct->pace.series);

    return end_call(
        direct->pace, CFIO_SERIES_DEFINE, begin_ns,
        direct->real->_enddef(ncid, header_free, fixed_align, fixed_free, record_align));
}

static int sync_direct(int ncid)
{
    const struct direct *direct = *slot_of(ncid);
    int64_t begin_ns = cfio_series_clock(direct->pace.series);

    return end_call(direct->pace, CFIO_SERIES_COMMIT, begin_ns, direct->real->sync(ncid));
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
    struct cfio_nc_pace pace = (*slot_of(ncid))->pace;
    int64_t begin_ns = cfio_series_clock(pace.series);
    /* A group cannot be closed. */
    const NC_Dispatch *real = ncid & CFIO_NC_GROUP_MASK ? (*slot_of(ncid))->real : forget(ncid);

    return end_call(pace, CFIO_SERIES_COMMIT, begin_ns, real->close(ncid, memory));
}

static int abort_direct(int ncid)
{
    return forget(ncid)->abort(ncid);
}

static void watch(const struct cfio_nc_opening *opening, int ncid, const char *why, bool is_new,
                  struct cfio_nc_pace pace)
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
    *direct = (struct direct){*handle->table, handle->table, handle, stats, why, 0, pace, 0};
    direct->table.put_vara = put_array;
    direct->table.put_vars = put;
    direct->table._enddef = enddef_direct;
    direct->table.sync = sync_direct;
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

bool cfio_nc_is_missing(const char *path)
{
    struct stat file;

    cfio_thread_inside++;
    bool missing = lstat(path, &file) && errno == ENOENT;
    cfio_thread_inside--;
    return missing;
}

int cfio_nc_open_direct(const struct cfio_nc_opening *opening, const char *why,
                        struct cfio_series *series)
{
    if (!writes_storage(opening))
        return cfio_nc_open_real(opening);
    struct cfio_nc_opening with_ncid = *opening;
    struct cfio_nc_pace pace = {series, cfio_now_ns(), true};
    int ncid;
    /* The guard must not see a create that waits for nothing. A URL may name an old dataset. */
    bool is_new = opening->creates && cfio_nc_is_plain_path(opening->path) &&
                  (cfio_ledger_is_idle() || cfio_nc_is_missing(opening->path));

    with_ncid.ncid = &ncid;
    cfio_thread_inside += is_new;
    int status = cfio_nc_open_real(&with_ncid);
    if (!status)
        watch(opening, ncid, why, is_new, pace);
    cfio_thread_inside -= is_new;
    if (!status && opening->ncid)
        *opening->ncid = ncid;
    return end_call(pace, CFIO_SERIES_OPEN, pace.opened_ns, status);
}
