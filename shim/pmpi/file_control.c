/* The calls on a whole file: its size, its sync and its atomic mode. */
#include "shim/pmpi/file.h"
#include "shim/pmpi/file_caller.h"
#include "shim/pmpi/file_pointer.h"

CFIO_EXPORT int PMPI_File_get_size(MPI_File handle, MPI_Offset *size)
{
    struct cfio_file *file = cfio_file_find_forwarded(handle);

    if (!file || !size)
        return CFIO_REAL(PMPI_File_get_size)(handle, size);
    int64_t begin_ns = cfio_call_begin(), bytes = 0;
    int failure = cfio_stream_size(file->stream, &bytes);

    *size = bytes;
    return cfio_file_return(file, begin_ns, MPI_SUCCESS, failure);
}

int cfio_file_resize(struct cfio_file *file, int64_t size)
{
    enum {
        FAILURE,
        SHRANK,
        RESULTS
    };
    int64_t results[RESULTS] = {0}, old_size = 0;

    if (file->team->rank == 0) {
        /* Only a file that had contents has a wait to be spared. The failure lasts. */
        if (cfio_stream_plan(file->stream)->had_contents)
            cfio_stream_size(file->stream, &old_size);
        results[SHRANK] = size < old_size;
        results[FAILURE] = cfio_stream_resize(file->stream, size);
    }
    cfio_team_max(file->team, results, RESULTS);
    if (results[SHRANK])
        cfio_stream_mark_fenced(file->stream);
    return (int)results[FAILURE];
}

static int set_size_directly(struct cfio_file *file, MPI_Offset size)
{
    int64_t begin_ns = cfio_call_begin();
    MPI_Offset old_size;

    if (file->must_await_commits && !(file->amode & MPI_MODE_SEQUENTIAL) &&
        (CFIO_FILE_REAL(PMPI_File_get_size, file->handle, &old_size) || size < old_size))
        cfio_file_before_overwrite(file);
    return cfio_file_return(file, begin_ns, CFIO_FILE_REAL(PMPI_File_set_size, file->handle, size),
                            0);
}

CFIO_EXPORT int PMPI_File_set_size(MPI_File handle, MPI_Offset size)
{
    struct cfio_file *file = cfio_file_find(handle);

    if (!file)
        return CFIO_REAL(PMPI_File_set_size)(handle, size);
    if (!file->stream)
        return set_size_directly(file, size);
    int64_t begin_ns = cfio_call_begin();
    int64_t bounds[] = {size, ~size}; /* the largest, and the complement of the smallest */

    cfio_team_max(file->team, bounds, CFIO_COUNT(bounds));
    if (bounds[0] == ~bounds[1] && size >= 0)
        return cfio_file_return(file, begin_ns, MPI_SUCCESS, cfio_file_resize(file, size));
    /* The real library refuses these sizes, each in its own way. */
    int failure = cfio_stream_flush(file->stream);

    return cfio_file_return(file, begin_ns, CFIO_FILE_REAL(PMPI_File_set_size, handle, size),
                            failure);
}

/* The real call reads the whole file and writes it back, so nothing else may be under way. */
CFIO_EXPORT int PMPI_File_preallocate(MPI_File handle, MPI_Offset size)
{
    struct cfio_file *file = cfio_file_find_forwarded(handle);

    if (!file)
        return CFIO_REAL(PMPI_File_preallocate)(handle, size);
    int64_t begin_ns = cfio_call_begin();
    int failure = (int)cfio_team_largest(file->team, cfio_stream_flush(file->stream));

    cfio_pointer_lend(file);
    file->wrote_directly = true;
    cfio_stats_direct(file->stats, 0, "MPI_File_preallocate waits for earlier writes");
    int error = CFIO_FILE_REAL(PMPI_File_preallocate, handle, size);

    cfio_team_barrier(file->team);
    return cfio_file_return(file, begin_ns, error, failure);
}

static unsigned sync_flags(const struct cfio_file *file)
{
    if (file->is_netcdf || cfio_file_caller_is_hdf5_housekeeping())
        return CFIO_COMMIT_FSYNC;
    return CFIO_COMMIT_FSYNC | CFIO_COMMIT_DURABLE;
}

CFIO_EXPORT int PMPI_File_sync(MPI_File handle)
{
    struct cfio_file *file = cfio_file_find_forwarded(handle);

    if (!file)
        return CFIO_REAL(PMPI_File_sync)(handle);
    int64_t begin_ns = cfio_call_begin();
    int error = MPI_SUCCESS, failure = 0;

    /* An owner's fsync does not reach what another host has in its cache. */
    if (cfio_team_largest(file->team, atomic_exchange(&file->wrote_directly, false)))
        error = CFIO_FILE_REAL(PMPI_File_sync, handle);
    if (file->team->rank == 0)
        failure = cfio_stream_commit(file->stream, sync_flags(file));
    return cfio_file_return(file, begin_ns, error, (int)cfio_team_largest(file->team, failure));
}

CFIO_EXPORT int PMPI_File_set_atomicity(MPI_File handle, int flag)
{
    struct cfio_file *file = cfio_file_find_forwarded(handle);
    int error = CFIO_REAL(PMPI_File_set_atomicity)(handle, flag);

    /* The ranks must agree, even if the call failed on some of them. */
    if (file)
        file->is_atomic = cfio_team_largest(file->team, error ? file->is_atomic : flag != 0);
    return error;
}
