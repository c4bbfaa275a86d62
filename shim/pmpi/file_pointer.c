#include "shim/pmpi/file_pointer.h"

#include "shim/pmpi/world.h"

int64_t cfio_pointer_advance(struct cfio_file *file, int64_t etypes)
{
    struct cfio_pointer *pointer = &file->pointer;

    pthread_mutex_lock(&pointer->lock);
    MPI_Offset position = pointer->etypes;

    if (!pointer->is_known)
        CFIO_MPI(PMPI_File_get_position, file->handle, &position);
    pointer->etypes = position + etypes;
    pointer->is_known = true;
    pointer->real_is_stale |= etypes != 0;
    pthread_mutex_unlock(&pointer->lock);
    return position;
}

void cfio_pointer_lend(struct cfio_file *file)
{
    struct cfio_pointer *pointer = &file->pointer;

    pthread_mutex_lock(&pointer->lock);
    if (pointer->real_is_stale)
        CFIO_MPI(PMPI_File_seek, file->handle, pointer->etypes, MPI_SEEK_SET);
    pointer->real_is_stale = false;
    pointer->is_known = false;
    pthread_mutex_unlock(&pointer->lock);
}

void cfio_pointer_set(struct cfio_file *file, int64_t etypes)
{
    struct cfio_pointer *pointer = &file->pointer;

    pthread_mutex_lock(&pointer->lock);
    pointer->etypes = etypes;
    pointer->is_known = true;
    pointer->real_is_stale = false;
    pthread_mutex_unlock(&pointer->lock);
}

int64_t cfio_shared_pointer_advance(struct cfio_file *file, int64_t etypes)
{
    if (etypes != 0)
        file->moved_shared_pointer = true;
    return cfio_stream_counter(file->stream, CFIO_FILE_SHARED_POINTER, etypes, false);
}

int64_t cfio_shared_pointer_advance_ordered(struct cfio_file *file, int64_t etypes)
{
    const struct cfio_team *team = file->team;
    int64_t end = cfio_team_scan(team, etypes);
    int64_t start = team->rank == team->size - 1 ? cfio_shared_pointer_advance(file, end) : 0;

    return cfio_team_largest(team, start) + end - etypes;
}

void cfio_shared_pointer_lend(struct cfio_file *file)
{
    int64_t position = file->team->rank == 0 ? cfio_shared_pointer_advance(file, 0) : 0;

    position = cfio_team_largest(file->team, position);
    CFIO_MPI(PMPI_File_seek_shared, file->handle, position, MPI_SEEK_SET);
    file->moved_shared_pointer = false;
}

void cfio_shared_pointer_take(struct cfio_file *file)
{
    MPI_Offset position;

    CFIO_MPI(PMPI_File_get_position_shared, file->handle, &position);
    cfio_stream_counter(file->stream, CFIO_FILE_SHARED_POINTER, position, true);
    /* It is not at zero, where a new view would put it, so that must not be taken for granted. */
    file->moved_shared_pointer = position != 0;
}

void cfio_shared_pointer_take_all(struct cfio_file *file)
{
    if (file->team->rank == 0)
        cfio_shared_pointer_take(file);
    cfio_team_barrier(file->team);
}

CFIO_EXPORT int PMPI_File_get_position(MPI_File handle, MPI_Offset *offset)
{
    struct cfio_file *file = cfio_file_find_forwarded(handle);

    if (!file || !offset)
        return CFIO_REAL(PMPI_File_get_position)(handle, offset);
    *offset = cfio_pointer_advance(file, 0);
    return MPI_SUCCESS;
}

CFIO_EXPORT int PMPI_File_seek(MPI_File handle, MPI_Offset offset, int whence)
{
    struct cfio_file *file = cfio_file_find_forwarded(handle);

    if (!file)
        return CFIO_REAL(PMPI_File_seek)(handle, offset, whence);
    int64_t begin_ns = cfio_call_begin();
    int failure = whence == MPI_SEEK_END ? cfio_stream_flush(file->stream) : 0;

    if (whence != MPI_SEEK_SET)
        cfio_pointer_lend(file);
    int error = CFIO_FILE_REAL(PMPI_File_seek, handle, offset, whence);

    if (!error && whence == MPI_SEEK_SET && offset >= 0)
        cfio_pointer_set(file, offset);
    return cfio_file_return(file, begin_ns, error, failure);
}

CFIO_EXPORT int PMPI_File_get_position_shared(MPI_File handle, MPI_Offset *offset)
{
    struct cfio_file *file = cfio_file_find_forwarded(handle);

    if (!file || !offset)
        return CFIO_REAL(PMPI_File_get_position_shared)(handle, offset);
    int64_t begin_ns = cfio_call_begin();

    *offset = cfio_shared_pointer_advance(file, 0);
    return cfio_file_return(file, begin_ns, MPI_SUCCESS, 0);
}

/* The real library does the checks and the arithmetic. */
CFIO_EXPORT int PMPI_File_seek_shared(MPI_File handle, MPI_Offset offset, int whence)
{
    struct cfio_file *file = cfio_file_find_forwarded(handle);

    if (!file)
        return CFIO_REAL(PMPI_File_seek_shared)(handle, offset, whence);
    int64_t begin_ns = cfio_call_begin();
    int failure = whence == MPI_SEEK_END ? cfio_stream_flush(file->stream) : 0;

    cfio_team_barrier(file->team);
    cfio_shared_pointer_lend(file);
    int error = CFIO_FILE_REAL(PMPI_File_seek_shared, handle, offset, whence);

    cfio_shared_pointer_take_all(file);
    return cfio_file_return(file, begin_ns, error, failure);
}
