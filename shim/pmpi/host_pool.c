/* POSIX shared memory, since sites often configure MPI without support for shared windows. */
#include "shim/pmpi/host_pool.h"

#include "common/log.h"
#include "shim/pmpi/world.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static int map_pool(const char *name, int flags, struct cfio_host_pool **pool)
{
    int fd = shm_open(name, O_RDWR | flags, 0600);

    if (fd < 0)
        return -errno;
    /* Unlike ftruncate, this reports a full /dev/shm now instead of as SIGBUS later. */
    int error = posix_fallocate(fd, 0, sizeof **pool);
    if (!error) {
        *pool = mmap(NULL, sizeof **pool, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        error = *pool == MAP_FAILED ? errno : 0;
    }
    close(fd);
    return -error;
}

int cfio_host_pool_attach(MPI_Comm host, uint64_t nonce, struct cfio_host_pool **pool)
{
    char name[64];
    int rank, error = 0;

    snprintf(name, sizeof name, "/cfioshim-%016" PRIx64, nonce);
    CFIO_MPI(PMPI_Comm_rank, host, &rank);
    if (rank == 0)
        error = map_pool(name, O_CREAT | O_EXCL, pool);
    CFIO_MPI_COLLECTIVE(PMPI_Ibcast, &error, 1, MPI_INT, 0, host);
    if (rank != 0 && !error)
        error = map_pool(name, 0, pool);
    CFIO_MPI_COLLECTIVE(PMPI_Iallreduce, MPI_IN_PLACE, &error, 1, MPI_INT, MPI_MIN, host);
    if (rank == 0) {
        shm_unlink(name);
        errno = -error;
        if (error)
            cfio_log(CFIO_LOG_ERROR, "cannot share a page among this host's ranks: %m; they need "
                                     "a common, writable /dev/shm");
    }
    return error;
}
