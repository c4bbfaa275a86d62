#include "shim/netcdf/open.h"

#include "shim/client.h"
#include "shim/ledger.h"
#include "shim/netcdf/direct.h"
#include "shim/netcdf/mirror.h"
#include "shim/netcdf/reader.h"
#include "shim/netcdf/recall.h"
#include "shim/netcdf/send.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define KNOWN_FLAGS                                                                                \
    (CFIO_NC_FORMAT_FLAGS | NC_WRITE | NC_NOCLOBBER | NC_SHARE | NC_LOCK | NC_MPIIO |              \
     NC_NOATTCREORD | NC_NODIMSCALE_ATTACH)

/* The classic formats' bounds on their block size, and its default. */
#define MIN_BLOCK_BYTES     256
#define MAX_BLOCK_BYTES     (256 * CFIO_MIB)
#define DEFAULT_BLOCK_BYTES (8 * CFIO_KIB)

const char CFIO_NC_REFUSED[] = "the NetCDF library refuses the file or its mode";
static const char *const LOCKED = "the file is locked by another reader or writer";

struct attempt {
    const struct cfio_nc_opening *opening;
    int descriptor;
    struct stat file;
    bool made_file;
    struct cfio_stream *stream;
    struct cfio_nc_dataset *dataset;
    int mode; /* as the library would report it */
};

bool cfio_nc_is_plain_path(const char *path)
{
    return (unsigned char)path[0] > ' ' && path[0] != '[' && !strchr(path, '\\') &&
           !strstr(path, "://") && strncmp(path, "file:", 5) != 0 &&
           !(isalpha((unsigned char)path[0]) && path[1] == ':');
}

static const char *why_unsuitable(const struct cfio_nc_opening *opening)
{
    if (!opening->path || opening->base_pe)
        return CFIO_NC_REFUSED;
    if (!cfio_nc_is_plain_path(opening->path))
        return "a URL, such as a Zarr store";
    if (opening->mode & ~KNOWN_FLAGS)
        return "a diskless, in-memory, mapped or user-defined dataset";
    if (!opening->library->can_replay_classic)
        return "an unknown release of the NetCDF library";
    return NULL;
}

static int flags_of(int format)
{
    switch (format) {
    case NC_FORMAT_64BIT_OFFSET:
        return NC_64BIT_OFFSET;
    case NC_FORMAT_CDF5:
        return NC_64BIT_DATA;
    case NC_FORMAT_NETCDF4:
        return NC_NETCDF4;
    case NC_FORMAT_NETCDF4_CLASSIC:
        return NC_NETCDF4 | NC_CLASSIC_MODEL;
    default:
        return 0;
    }
}

int cfio_nc_mode_after_open(int mode, int format)
{
    return mode | (flags_of(format) & ~NC_CLASSIC_MODEL);
}

static struct cfio_nc_dataset *make_shadow(const struct cfio_nc_library *library, int format,
                                           int mode)
{
    int default_format;

    /* No flag asks for CDF-1, and the program may have changed the default. */
    if (library->set_default_format(format, &default_format))
        return NULL;
    struct cfio_nc_dataset *dataset =
        cfio_nc_dataset_make(library, flags_of(format) | (mode & NC_SHARE));
    (void)library->set_default_format(default_format, NULL);
    return dataset;
}

/* Makes a new file exist, but leaves an old one's contents for the server to destroy in order. */
static const char *open_file(struct attempt *attempt)
{
    const struct cfio_nc_opening *opening = attempt->opening;
    bool is_old = !stat(opening->path, &attempt->file);
    int flags = O_CLOEXEC | (opening->creates || opening->mode & NC_WRITE ? O_RDWR : O_RDONLY);

    if (is_old && !S_ISREG(attempt->file.st_mode))
        return "not a regular file";
    if (opening->creates && (!is_old || opening->mode & NC_NOCLOBBER))
        flags |= O_CREAT | O_EXCL;
    attempt->descriptor = open(opening->path, flags, 0666);
    if (attempt->descriptor < 0)
        return "the file cannot be opened by its name alone";
    attempt->made_file = flags & O_CREAT;
    if (fstat(attempt->descriptor, &attempt->file))
        return CFIO_NC_REFUSED;
    if ((attempt->file.st_mode & (S_IRUSR | S_IWUSR)) != (S_IRUSR | S_IWUSR))
        return "the file's permissions keep a server out";
    return NULL;
}

static void make_new_shadow(void *context)
{
    struct attempt *attempt = context;

    if (!attempt->dataset && attempt->opening->creates)
        attempt->dataset = cfio_nc_dataset_make(attempt->opening->library, attempt->opening->mode);
}

static const char *open_stream(struct attempt *attempt)
{
    struct cfio_stream_request request = {attempt->opening->path,
                                          CFIO_STREAM_REPLAY,
                                          .ranks = 1,
                                          .is_unbuffered = attempt->opening->mode & NC_SHARE,
                                          .meanwhile = make_new_shadow,
                                          .context = attempt};
    const char *why = NULL;

    attempt->stream = cfio_stream_open(&request, &why);
    return attempt->stream ? NULL : why;
}

/* The stream before this one on the file, if its close is still landing; or zero. */
static uint64_t landing_stream(const struct attempt *attempt)
{
    return cfio_stream_plan(attempt->stream)->previous;
}

/* HDF5 would refuse the file, and the program must hear that from this very call. */
static bool is_locked(const struct attempt *attempt)
{
    if (flock(attempt->descriptor, LOCK_EX | LOCK_NB))
        return errno == EWOULDBLOCK;
    (void)flock(attempt->descriptor, LOCK_UN);
    return false;
}

static const char *prepare_create(struct attempt *attempt)
{
    const char *why = open_stream(attempt);

    if (why || !attempt->dataset)
        return why ? why : CFIO_NC_REFUSED;
    attempt->mode = attempt->dataset->handle->mode & ~NC_DISKLESS;
    if (attempt->made_file || cfio_nc_is_classic(attempt->dataset) || landing_stream(attempt))
        return NULL;
    (void)cfio_stream_flush(attempt->stream);
    return is_locked(attempt) ? LOCKED : NULL;
}

static const char *mirror_file(struct attempt *attempt)
{
    const struct cfio_nc_opening *opening = attempt->opening;
    struct cfio_nc_reader reader;

    (void)cfio_stream_flush(attempt->stream);
    if (is_locked(attempt))
        return LOCKED;
    const char *why = cfio_nc_reader_open(&reader, opening, attempt->descriptor);

    if (!why && !(attempt->dataset = make_shadow(opening->library, reader.format, opening->mode)))
        why = CFIO_NC_REFUSED;
    if (!why) {
        attempt->dataset->stream = attempt->stream;
        attempt->mode = reader.mode;
        if (cfio_nc_mirror(attempt->dataset, reader.file))
            why = "the file's metadata cannot be copied";
    }
    cfio_nc_reader_close(&reader);
    return why;
}

static bool recall_file(struct attempt *attempt)
{
    const struct cfio_nc_opening *opening = attempt->opening;
    struct cfio_nc_memory *memory =
        cfio_nc_recall_take(opening->library, attempt->file.st_dev, landing_stream(attempt));
    struct cfio_nc_dataset *dataset = NULL;

    if (memory && !(opening->mode & CFIO_NC_FORMAT_FLAGS))
        dataset = make_shadow(opening->library, cfio_nc_recall_format(memory), opening->mode);
    if (dataset) {
        dataset->stream = attempt->stream;
        attempt->mode = cfio_nc_mode_after_open(opening->mode, dataset->format);
        if (cfio_nc_recall_restore(dataset, memory))
            cfio_nc_dataset_discard(dataset);
        else
            attempt->dataset = dataset;
    }
    cfio_nc_recall_free(memory);
    return attempt->dataset;
}

/* HDF5 shares a file within one process only, so a second handle must be the server's too. */
static const char *prepare_second_open(struct attempt *attempt, int format)
{
    const struct cfio_nc_opening *opening = attempt->opening;

    if (!(attempt->dataset = make_shadow(opening->library, format, opening->mode)))
        return CFIO_NC_REFUSED;
    attempt->dataset->is_remote = true;
    attempt->mode = cfio_nc_mode_after_open(opening->mode, format);
    if (opening->mode & NC_WRITE)
        cfio_nc_dataset_expect_writer(&attempt->file);
    return NULL;
}

static const char *prepare_open(struct attempt *attempt)
{
    const struct cfio_nc_dataset *first = cfio_nc_dataset_find_netcdf4(&attempt->file);
    const char *why = open_stream(attempt);

    if (why)
        return why;
    if (first)
        return prepare_second_open(attempt, first->format);
    return recall_file(attempt) ? NULL : mirror_file(attempt);
}

static size_t block_bytes_for(size_t hint, const struct stat *file)
{
    if (hint < MIN_BLOCK_BYTES)
        return MAX((size_t)file->st_blksize, DEFAULT_BLOCK_BYTES);
    return roundup(MIN(hint, MAX_BLOCK_BYTES), sizeof(double));
}

static int send_opening(const struct attempt *attempt)
{
    const struct cfio_nc_opening *opening = attempt->opening;
    struct cfio_nc_dataset *dataset = attempt->dataset;
    int64_t block_bytes = opening->block_bytes ? (int64_t)*opening->block_bytes : 0;
    struct cfio_nc_arg create_args[] = {
        [CFIO_NC_CREATE_MODE].number = opening->mode,
        [CFIO_NC_CREATE_FORMAT].number = dataset->format,
        [CFIO_NC_CREATE_INITIAL_BYTES].number = (int64_t)opening->initial_bytes,
        [CFIO_NC_CREATE_BLOCK_BYTES].number = block_bytes,
    };
    struct cfio_nc_arg open_args[] = {
        [CFIO_NC_OPEN_MODE].number = opening->mode,
        [CFIO_NC_OPEN_BLOCK_BYTES].number = block_bytes,
    };
    struct cfio_nc_call call = {.op = opening->creates ? CFIO_NC_CREATE : CFIO_NC_OPEN,
                                .args = opening->creates ? create_args : open_args};
    int status = cfio_nc_queue_settings(dataset, true);

    if (status || !dataset->is_remote)
        return status ? status : cfio_nc_post(dataset, &call);
    status = cfio_nc_ask(dataset, &call);
    return status ? status : cfio_nc_mirror(dataset, dataset->self);
}

/* From here on the dataset is ours, and an error is the program's to see. */
static int begin_replay(const struct attempt *attempt)
{
    const struct cfio_nc_opening *opening = attempt->opening;
    struct cfio_nc_dataset *dataset = attempt->dataset;

    dataset->stream = attempt->stream;
    dataset->device = attempt->file.st_dev;
    dataset->inode = attempt->file.st_ino;
    dataset->was_opened = !opening->creates;
    /* An open does not always measure the unlimited dimensions. */
    struct cfio_nc_dim *dim;
    for (int dimid = 0; (dim = cfio_nc_dataset_dim(dataset, dimid)); dimid++)
        dim->has_grown = dim->is_unlimited;
    int status = cfio_nc_dataset_present(dataset, opening->path, attempt->mode);
    if (status || (status = send_opening(attempt)))
        return status;
    if (opening->block_bytes && cfio_nc_is_classic(dataset))
        *opening->block_bytes = block_bytes_for(*opening->block_bytes, &attempt->file);
    if (opening->ncid)
        *opening->ncid = dataset->self.ncid;
    return NC_NOERR;
}

static void give_up(const struct attempt *attempt)
{
    if (attempt->dataset)
        cfio_nc_dataset_discard(attempt->dataset);
    if (attempt->stream) {
        (void)cfio_stream_commit(attempt->stream, CFIO_COMMIT_CLOSE);
        cfio_stream_free(attempt->stream);
    }
    if (attempt->made_file)
        (void)unlink(attempt->opening->path);
}

static const char *attempt_replay(struct attempt *attempt, int *status)
{
    const struct cfio_nc_opening *opening = attempt->opening;

    const char *why = open_file(attempt);
    if (why)
        return why;
    /* HDF5 refuses to truncate a file that it has open, but would not know of the server's. */
    if (opening->creates && !attempt->made_file && cfio_nc_dataset_find_netcdf4(&attempt->file)) {
        make_new_shadow(attempt);
        if (attempt->dataset && !cfio_nc_is_classic(attempt->dataset)) {
            *status = EACCES;
            return NULL;
        }
    }
    why = opening->creates ? prepare_create(attempt) : prepare_open(attempt);
    if (!why)
        *status = begin_replay(attempt);
    return why;
}

static bool is_open_for_replay(const char *path)
{
    struct stat file;

    if (!cfio_nc_dataset_find_netcdf4(NULL))
        return false;
    cfio_thread_inside++;
    bool is_open = !stat(path, &file) && cfio_nc_dataset_find_netcdf4(&file);
    cfio_thread_inside--;
    return is_open;
}

/* Over an old file the real library would wait for earlier commits, as a server does unseen. */
static bool is_quicker_directly(const struct cfio_nc_opening *opening,
                                const struct cfio_series *series)
{
    return cfio_series_is_direct(series) && !is_open_for_replay(opening->path) &&
           (cfio_ledger_is_idle() || cfio_nc_is_missing(opening->path) ||
            !cfio_ledger_has_pending_commits());
}

static const char *replay(const struct cfio_nc_opening *opening, struct cfio_series *series,
                          int *status)
{
    struct attempt attempt = {.opening = opening, .descriptor = -1};
    int64_t begin_ns = cfio_call_begin();

    cfio_stream_herald();
    const char *why = attempt_replay(&attempt, status);
    struct cfio_file_stats *stats = attempt.stream ? cfio_stream_stats(attempt.stream) : NULL;
    struct cfio_nc_pace pace = {.opened_ns = begin_ns};

    if (attempt.descriptor >= 0)
        (void)close(attempt.descriptor);
    if (why || *status) {
        give_up(&attempt);
    } else if (cfio_nc_is_classic(attempt.dataset)) {
        pace.series = series;
        attempt.dataset->pace = pace;
    }
    cfio_nc_pace_note(
        &pace, begin_ns,
        CFIO_SERIES_SAMPLE(CFIO_SERIES_OPEN, .took_ns = cfio_call_end(begin_ns, stats)));
    return why;
}

int cfio_nc_open(const struct cfio_nc_opening *opening)
{
    const char *why = why_unsuitable(opening);
    int status = NC_NOERR;

    if (!why && !opening->creates && !(opening->mode & NC_WRITE) &&
        !is_open_for_replay(opening->path))
        why = "read-only";
    if (why)
        return cfio_nc_open_direct(opening, why, NULL);
    struct cfio_series *series =
        opening->mode & NC_NETCDF4 ? NULL : cfio_series_find(opening->library, opening->path);

    if (is_quicker_directly(opening, series))
        return cfio_nc_open_direct(opening, CFIO_SERIES_REASON, series);
    why = replay(opening, series, &status);
    return why ? cfio_nc_open_direct(opening, why, NULL) : status;
}
