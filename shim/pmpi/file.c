#include "common/log.h"

#define uthash_fatal(message) cfio_fatal("out of memory while opening a file")
#include "shim/pmpi/file.h"

#include "shim/ledger.h"

#include <errno.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cfio_file *files;
static atomic_int netcdf_count;

struct cfio_file *cfio_file_find(MPI_File handle)
{
    struct cfio_file *file;

    pthread_mutex_lock(&lock);
    HASH_FIND(hh, files, &handle, sizeof(MPI_File), file);
    pthread_mutex_unlock(&lock);
    return file;
}

struct cfio_file *cfio_file_find_forwarded(MPI_File handle)
{
    struct cfio_file *file = cfio_file_find(handle);

    return file && file->stream ? file : NULL;
}

void cfio_file_add(struct cfio_file *file)
{
    pthread_mutex_lock(&lock);
    HASH_ADD(hh, files, handle, sizeof(MPI_File), file);
    netcdf_count += file->is_netcdf;
    pthread_mutex_unlock(&lock);
}

void cfio_file_remove(struct cfio_file *file)
{
    pthread_mutex_lock(&lock);
    HASH_DEL(files, file);
    netcdf_count -= file->is_netcdf;
    pthread_mutex_unlock(&lock);
}

bool cfio_file_is_netcdf(const struct cfio_identity *identity, const char *name)
{
    bool found = false;

    pthread_mutex_lock(&lock);
    for (struct cfio_file *file = files; netcdf_count > 0 && file && !found; file = file->hh.next)
        found = file->is_netcdf && strcmp(file->path, name) == 0 &&
                memcmp(&cfio_stream_plan(file->stream)->identity, identity, sizeof *identity) == 0;
    pthread_mutex_unlock(&lock);
    return found;
}

void cfio_file_before_overwrite(struct cfio_file *file)
{
    if (file->must_await_commits) {
        cfio_ledger_await_commits();
        file->must_await_commits = false;
    }
}

static int error_class(int failure)
{
    switch (failure) {
    case ENOSPC:
        return MPI_ERR_NO_SPACE;
    case EDQUOT:
        return MPI_ERR_QUOTA;
    case EACCES:
        return MPI_ERR_ACCESS;
    case EROFS:
        return MPI_ERR_READ_ONLY;
    default:
        return MPI_ERR_IO;
    }
}

int cfio_file_raise(MPI_File handle, int failure)
{
    if (!failure)
        return MPI_SUCCESS;
    CFIO_REAL(PMPI_File_call_errhandler)(handle, error_class(failure));
    return error_class(failure);
}

int cfio_file_return(struct cfio_file *file, int64_t begin_ns, int error, int failure)
{
    cfio_call_end(begin_ns, file->stats);
    return error != MPI_SUCCESS ? error : cfio_file_raise(file->handle, failure);
}
