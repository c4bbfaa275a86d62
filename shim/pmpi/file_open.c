/* MPI_File_open, MPI_File_close and MPI_File_delete. */
#include "common/log.h"
#include "common/settings.h"
#include "shim/guard/order.h"
#include "shim/pmpi/abort.h"
#include "shim/pmpi/file.h"
#include "shim/pmpi/file_caller.h"
#include "shim/pmpi/file_hint.h"
#include "shim/pmpi/file_pointer.h"
#include "shim/pmpi/world.h"

CFIO_THREAD_LOCAL MPI_File cfio_file_last_opened;

/* What the first rank tells the others. */
struct opening {
    struct cfio_plan plan;
    bool is_forwarded;
    bool is_netcdf;
};

static struct cfio_series *series_of(const char *name)
{
    return cfio_series_find(NULL, name);
}

static void find_opener(void *context)
{
    *(bool *)context = cfio_file_caller_opens_netcdf();
}

static struct opening open_stream(struct cfio_file *file, const char *path, int ranks,
                                  MPI_Info info)
{
    bool netcdf_opens = false; /* A local stream does without: at worst a sync then waits. */
    struct cfio_stream_request request = {
        .path = path,
        .kind = CFIO_STREAM_EXTENTS,
        .ranks = ranks,
        .owners = cfio_hint_number(info, "cb_nodes"),
        .stripe_bytes = (uint64_t)cfio_hint_number(info, "striping_unit"),
        .series = series_of(file->path),
        .meanwhile = find_opener,
        .context = &netcdf_opens,
    };
    struct opening opening = {0};

    file->stream = cfio_stream_open(&request, &file->why);
    if (!file->stream)
        return opening;
    opening.plan = *cfio_stream_plan(file->stream);
    opening.is_forwarded = true;
    /* PnetCDF opens a second handle later, for independent access. */
    opening.is_netcdf = cfio_file_is_netcdf(&opening.plan.identity, file->path) || netcdf_opens;
    /* Both pointers start at the end of the file. */
    if (file->amode & MPI_MODE_APPEND)
        cfio_shared_pointer_take(file);
    return opening;
}

static void abandon_stream(struct cfio_file *file, bool is_first)
{
    if (!file->stream)
        return;
    /* Nothing was written, so a failure has lost nothing. */
    if (is_first)
        cfio_stream_commit(file->stream, CFIO_COMMIT_CLOSE | CFIO_COMMIT_WAIT);
    cfio_stream_free(file->stream);
    file->stream = NULL;
}

/* Collective. Leaves every rank with a stream, or none; those that know why not keep the reason. */
static void share_stream(struct cfio_file *file, const char *path, MPI_Comm comm, MPI_Info info)
{
    struct opening opening = {0};
    int rank, ranks;

    if (!path)
        file->why = "the name has a prefix that cfioshim cannot resolve";
    else if (!cfio_team_is_available(comm))
        file->why = "too many shared files are open at once";
    CFIO_MPI(PMPI_Comm_rank, comm, &rank);
    CFIO_MPI(PMPI_Comm_size, comm, &ranks);
    if (rank == 0 && !file->why)
        opening = open_stream(file, path, ranks, info);
    CFIO_MPI(PMPI_Bcast, &opening, (int)sizeof opening, MPI_BYTE, 0, comm);
    if (!opening.is_forwarded)
        return;
    if (rank > 0 && !file->why)
        file->stream = cfio_stream_join(&opening.plan, path, &file->why);
    int all_joined = file->stream != NULL;

    CFIO_MPI(PMPI_Allreduce, MPI_IN_PLACE, &all_joined, 1, MPI_INT, MPI_MIN, comm);
    if (all_joined)
        file->is_netcdf = opening.is_netcdf;
    else
        abandon_stream(file, rank == 0);
}

static void start_forwarding(struct cfio_file *file, MPI_Comm comm)
{
    file->stats = cfio_stream_stats(file->stream);
    file->must_await_commits = cfio_stream_plan(file->stream)->had_contents;
    file->team = cfio_team_get(comm);
    file->view = (struct cfio_view){.filetype = cfio_datatype_get(MPI_BYTE), .etype_bytes = 1};
    file->pointer.is_known = !(file->amode & MPI_MODE_APPEND);
}

static void step_aside(struct cfio_file *file, const char *path)
{
    struct stat status;

    file->held = cfio_path_hold(file->path);
    if (file->amode & MPI_MODE_RDONLY)
        return;
    file->stats = cfio_stats_file(path);
    cfio_stats_direct(file->stats, 0, file->why);
    file->must_await_commits = !cfio_settings_excludes(&cfio_settings, path) &&
                               (stat(path, &status) != 0 || status.st_size > 0);
}

static struct cfio_file *adopt(MPI_File handle, MPI_Comm comm, const char *name, int amode,
                               MPI_Info info)
{
    struct cfio_file *file = calloc(1, sizeof *file);
    const char *path = cfio_path_opened(name);

    if (!file || !(file->path = strdup(name)))
        cfio_fatal("out of memory while opening %s", name);
    file->handle = handle;
    file->amode = amode;
    pthread_mutex_init(&file->pointer.lock, NULL);
    if (amode & MPI_MODE_RDONLY)
        file->why = "opened read-only";
    else if (amode & MPI_MODE_SEQUENTIAL)
        file->why = "opened with MPI_MODE_SEQUENTIAL";
    else if (!cfio_team_is_ours(comm))
        file->why = "shared with processes of another job";
    else
        share_stream(file, path, comm, info);
    if (file->stream)
        start_forwarding(file, comm);
    else
        step_aside(file, path ? path : name);
    cfio_file_add(file);
    cfio_file_last_opened = handle;
    return file;
}

/* Outside the bracket stat is the libc guard's, which waits for the file and reports the wait. */
static void await_landing(const char *name)
{
    const char *paths[CFIO_PATH_READINGS];
    struct stat status;

    for (int i = cfio_path_readings(name, paths); i-- > 0;)
        stat(paths[i], &status);
}

static void await_deletion(const char *name)
{
    const char *paths[CFIO_PATH_READINGS];

    for (int i = cfio_path_readings(name, paths); i-- > 0;)
        cfio_order_before_change(CFIO_LINK(paths[i]));
}

/* Opening and closing an input is not time spent in output. */
static void end_call(int64_t begin_ns, struct cfio_file_stats *stats)
{
    if (stats)
        cfio_call_end(begin_ns, stats);
    else
        cfio_thread_inside--;
}

/* Only the handle tells whether this worked: see CFIO_FILE_REAL. */
static int open_real(MPI_Comm comm, const char *name, int amode, MPI_Info info, MPI_File *handle)
{
    *handle = MPI_FILE_NULL;
    int error = CFIO_REAL(PMPI_File_open)(comm, name, amode, info, handle);

    if (error == MPI_SUCCESS && *handle != MPI_FILE_NULL)
        cfio_abort_adopt_file(*handle);
    return error;
}

CFIO_EXPORT int PMPI_File_open(MPI_Comm comm, const char *name, int amode, MPI_Info info,
                               MPI_File *handle)
{
    comm = cfio_world_map(comm);
    if (!handle)
        return CFIO_REAL(PMPI_File_open)(comm, name, amode, info, handle);
    if (!cfio_client_is_on() || !name)
        return open_real(comm, name, amode, info, handle);
    if (amode & (MPI_MODE_RDONLY | MPI_MODE_APPEND))
        await_landing(name);
    int64_t begin_ns = cfio_call_begin();

    if (!(amode & MPI_MODE_RDONLY) && !cfio_series_is_direct(series_of(name)))
        cfio_stream_herald();
    int error = open_real(comm, name, amode, info, handle);
    bool is_open = error == MPI_SUCCESS && *handle != MPI_FILE_NULL;

    end_call(begin_ns, is_open ? adopt(*handle, comm, name, amode, info)->stats : NULL);
    return error;
}

/* Collective. The real close may delete the file, which must not leave a marker behind. */
static int commit_close(struct cfio_file *file)
{
    unsigned wait = file->amode & MPI_MODE_DELETE_ON_CLOSE ? CFIO_COMMIT_WAIT : 0;
    int64_t begin_ns = cfio_call_begin();

    cfio_team_barrier(file->team);
    int failure =
        file->team->rank == 0 ? cfio_stream_commit(file->stream, CFIO_COMMIT_CLOSE | wait) : 0;

    failure = (int)cfio_team_largest(file->team, failure);
    cfio_call_end(begin_ns, file->stats);
    return failure;
}

static void discard(struct cfio_file *file)
{
    if (file->stream) {
        cfio_stream_free(file->stream);
        cfio_team_put(file->team);
    }
    cfio_datatype_put(file->view.filetype);
    cfio_path_release(&file->held);
    pthread_mutex_destroy(&file->pointer.lock);
    free(file->path);
    free(file);
}

CFIO_EXPORT int PMPI_File_close(MPI_File *handle)
{
    struct cfio_file *file = handle ? cfio_file_find(*handle) : NULL;

    if (!file)
        return CFIO_REAL(PMPI_File_close)(handle);
    int failure = file->stream ? commit_close(file) : 0;

    /* Once the real close has begun, another thread's open can get the same handle. */
    cfio_file_remove(file);
    int late_error = cfio_file_raise(*handle, failure);

    if (file->amode & MPI_MODE_DELETE_ON_CLOSE)
        await_deletion(file->path);
    struct cfio_file_stats *stats = file->stats;
    int64_t begin_ns = cfio_call_begin();
    int error = CFIO_REAL(PMPI_File_close)(handle);

    discard(file);
    end_call(begin_ns, stats);
    return late_error ? late_error : error;
}

CFIO_EXPORT int PMPI_File_delete(const char *name, MPI_Info info)
{
    if (cfio_client_is_on() && name)
        await_deletion(name);
    return CFIO_REAL(PMPI_File_delete)(name, info);
}
