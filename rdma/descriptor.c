#include "rdma/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEPT_MAX (1 << 20) /* the kernel's default for fs.nr_open */

/* A bitmap, because a forked child can take no lock. */
static _Atomic uint64_t kept[KEPT_MAX / 64];
static _Atomic int kept_end;

int64_t cfio_deadline_after(int timeout_ms)
{
    if (timeout_ms <= 0)
        return timeout_ms ? CFIO_DEADLINE_NEVER : CFIO_DEADLINE_NOW;
    return cfio_now_ns() + timeout_ms * CFIO_NS_PER_MS;
}

int cfio_deadline_timeout_ms(int64_t deadline_ns)
{
    if (deadline_ns == CFIO_DEADLINE_NEVER)
        return -1;
    if (deadline_ns == CFIO_DEADLINE_NOW)
        return 0;
    int64_t left_ms = howmany(deadline_ns - cfio_now_ns(), CFIO_NS_PER_MS);
    return (int)MIN(MAX(left_ms, 0), INT_MAX);
}

int cfio_fd_keep(int fd)
{
    if (fd < 0)
        return -errno;
    if (fd < KEPT_MAX) {
        int end = kept_end;

        while (end <= fd && !atomic_compare_exchange_weak(&kept_end, &end, fd + 1))
            continue;
        kept[fd / 64] |= UINT64_C(1) << fd % 64;
    }
    return fd;
}

void cfio_fd_disown(int fd)
{
    if (fd < KEPT_MAX)
        kept[fd / 64] &= ~(UINT64_C(1) << fd % 64);
}

void cfio_fd_close(int *fd)
{
    if (*fd >= 0) {
        cfio_fd_disown(*fd);
        close(*fd);
    }
    *fd = -1;
}

int cfio_fd_fail(int fd, int error)
{
    cfio_fd_close(&fd);
    return error;
}

void cfio_fd_close_all(void)
{
    for (int fd = 0; fd < kept_end; fd++)
        if (kept[fd / 64] >> fd % 64 & 1)
            cfio_fd_close(&(int){fd});
}

int cfio_fd_poll(struct pollfd *fds, nfds_t count, int64_t deadline_ns)
{
    int ready;

    do
        ready = poll(fds, count, cfio_deadline_timeout_ms(deadline_ns));
    while (ready < 0 && errno == EINTR);
    if (ready < 0)
        return -errno;
    return ready ? 0 : -EAGAIN;
}

int cfio_memory_create(const char *name, size_t bytes)
{
    struct rlimit limit;

    /* ftruncate would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
        return -EFBIG;
    int fd = cfio_fd_keep(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (fd < 0)
        return fd;
    if (ftruncate(fd, (off_t)bytes) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL))
        return cfio_fd_fail(fd, -errno);
    return fd;
}

bool cfio_memory_is_sound(int fd, size_t bytes)
{
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);

    return seals >= 0 && (seals & F_SEAL_SHRINK) && fstat(fd, &status) == 0 &&
           (size_t)status.st_size >= bytes;
}

void *cfio_memory_map(int fd, size_t offset, size_t bytes, int protection)
{
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED | MAP_NORESERVE;
    void *memory = mmap(NULL, bytes, protection, flags, fd, (off_t)offset);

    if (memory == MAP_FAILED)
        return NULL;
    if (madvise(memory, bytes, MADV_DONTFORK) || madvise(memory, bytes, MADV_DONTDUMP)) {
        munmap(memory, bytes);
        return NULL;
    }
    return memory;
}

void cfio_memory_unmap(void *memory, size_t bytes)
{
    if (memory)
        munmap(memory, bytes);
}
