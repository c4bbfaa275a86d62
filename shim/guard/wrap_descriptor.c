/* The calls that write to, copy or close a descriptor. Reads and fstat need no wrapper: while
 * the program holds a descriptor, forwarded writes to its file wait for their landing. */
#include "common/io_watch.h"
#include "shim/guard/descriptors.h"
#include "shim/guard/libc.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/uio.h>

#define WRITE(type, name, parameters, arguments)                                                   \
    CFIO_LIBC_AROUND(type, name, parameters, arguments, cfio_descriptor_before_write(fd),          \
                     if (result < 0) cfio_io_watch_report(fd))
#define WRITE_64(type, name, parameters, arguments)                                                \
    WRITE(type, name, parameters, arguments) WRITE(type, name##64, parameters, arguments)
#define TRUNCATE(name)                                                                             \
    CFIO_LIBC_BEFORE(int, name, (int fd, off_t size), (fd, size), cfio_descriptor_before_change(fd))
#define DUP(name, parameters, arguments)                                                           \
    CFIO_LIBC_AROUND(int, name, parameters, arguments, , cfio_descriptor_copied(fd, result))

/* As in glibc, the optional argument is passed on as a pointer, which has room for any. */
#define FCNTL(name)                                                                                \
    CFIO_LIBC(int, name, (int fd, int command, ...))                                               \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, command);                                                                   \
        int result = CFIO_LIBC_NEXT(name)(fd, command, va_arg(rest, void *));                      \
        va_end(rest);                                                                              \
        if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)                                      \
            cfio_descriptor_copied(fd, result);                                                    \
        return result;                                                                             \
    }

/* clang-format off */
WRITE(ssize_t, write, (int fd, const void *data, size_t bytes), (fd, data, bytes))
WRITE(ssize_t, writev, (int fd, const struct iovec *parts, int count), (fd, parts, count))
WRITE_64(ssize_t, pwrite, (int fd, const void *data, size_t bytes, off_t at), (fd, data, bytes, at))
WRITE_64(ssize_t, pwritev, (int fd, const struct iovec *parts, int count, off_t at),
         (fd, parts, count, at))
WRITE(ssize_t, pwritev2, (int fd, const struct iovec *parts, int count, off_t at, int flags),
      (fd, parts, count, at, flags))
WRITE(ssize_t, pwritev64v2, (int fd, const struct iovec *parts, int count, off_t at, int flags),
      (fd, parts, count, at, flags))
WRITE_64(ssize_t, sendfile, (int fd, int from, off_t *from_at, size_t bytes),
         (fd, from, from_at, bytes))
WRITE(ssize_t, copy_file_range,
      (int from, off_t *from_at, int fd, off_t *at, size_t bytes, unsigned flags),
      (from, from_at, fd, at, bytes, flags))
WRITE_64(int, fallocate, (int fd, int mode, off_t at, off_t bytes), (fd, mode, at, bytes))
WRITE_64(int, posix_fallocate, (int fd, off_t at, off_t bytes), (fd, at, bytes))
TRUNCATE(ftruncate)
TRUNCATE(ftruncate64)

DUP(dup, (int fd), (fd))
DUP(dup2, (int fd, int copy), (fd, copy))
DUP(dup3, (int fd, int copy, int flags), (fd, copy, flags))
FCNTL(fcntl)
FCNTL(fcntl64)

CFIO_LIBC(int, close, (int fd))
/* clang-format on */
{
    uint64_t held = cfio_descriptor_forget(fd);
    int result = CFIO_LIBC_NEXT(close)(fd);

    cfio_descriptor_release(held);
    /* The descriptor is gone either way, and whoever watches reports the error. */
    return result < 0 && cfio_io_watch_report(fd) ? 0 : result;
}
