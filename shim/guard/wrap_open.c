/* The calls that open a file. glibc's own do not go through `open`, so each needs a wrapper. */
#include "shim/guard/descriptors.h"
#include "shim/guard/libc.h"
#include "shim/guard/order.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static uint64_t before_open(int directory, const char *path, int flags)
{
    cfio_order_before_open(directory, path, flags);
    return cfio_order_mark();
}

/* `prologue` runs first. `flags` is what open(2) would be given. */
#define OPEN(name, parameters, arguments, prologue, directory, flags)                              \
    CFIO_LIBC_AROUND(int, name, parameters, arguments, prologue;                                   \
                     uint64_t mark = before_open(directory, path, flags),                          \
                     cfio_descriptor_opened(result, flags, mark))

#define TAKE_MODE                                                                                  \
    va_list rest;                                                                                  \
    va_start(rest, flags);                                                                         \
    mode_t mode =                                                                                  \
        (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;          \
    va_end(rest)

#define OPEN_PATH(name)                                                                            \
    OPEN(name, (const char *path, int flags, ...), (path, flags, mode), TAKE_MODE, AT_FDCWD, flags)
#define OPEN_AT(name)                                                                              \
    OPEN(name, (int at, const char *path, int flags, ...), (at, path, flags, mode), TAKE_MODE, at, \
         flags)
#define OPEN_PATH_FORTIFIED(name)                                                                  \
    OPEN(name, (const char *path, int flags), (path, flags), , AT_FDCWD, flags)
#define OPEN_AT_FORTIFIED(name)                                                                    \
    OPEN(name, (int at, const char *path, int flags), (at, path, flags), , at, flags)
#define CREAT(name)                                                                                \
    OPEN(name, (const char *path, mode_t mode), (path, mode), , AT_FDCWD,                          \
         O_WRONLY | O_CREAT | O_TRUNC)
#define TEMPORARY(name, parameters, arguments)                                                     \
    OPEN(name, parameters, arguments, , AT_FDCWD, O_RDWR | O_CREAT)                                \
    OPEN(name##64, parameters, arguments, , AT_FDCWD, O_RDWR | O_CREAT)

/* What a mode of fopen means for waiting. stdio's writes are not seen, so "r+" waits at once. */
static int stdio_flags(const char *mode)
{
    if (mode[0] == 'w' || mode[0] == 'a')
        return O_WRONLY | O_CREAT;
    return mode[0] == 'r' && memchr(mode, '+', strcspn(mode, ",")) ? O_WRONLY : O_RDONLY;
}

static int stdio_descriptor(FILE *stream)
{
    if (!stream || !cfio_scope_is_program())
        return -1;
    int saved_errno = errno;
    int fd = fileno(stream);

    errno = saved_errno;
    return fd;
}

#define FOPEN(name)                                                                                \
    CFIO_LIBC_AROUND(FILE *, name, (const char *path, const char *mode), (path, mode),             \
                     uint64_t mark = before_open(AT_FDCWD, path, stdio_flags(mode)),               \
                     cfio_descriptor_opened(stdio_descriptor(result), O_RDONLY, mark))

static FILE *reopen(__typeof__(freopen) *real, const char *path, const char *mode, FILE *stream)
{
    int fd = stdio_descriptor(stream);

    if (path)
        cfio_order_before_open(AT_FDCWD, path, stdio_flags(mode));
    else if (stdio_flags(mode) != O_RDONLY)
        cfio_descriptor_before_change(fd);
    uint64_t mark = cfio_order_mark();
    uint64_t held = cfio_descriptor_forget(fd);
    FILE *result = real(path, mode, stream);

    cfio_descriptor_opened(stdio_descriptor(result), O_RDONLY, mark);
    cfio_descriptor_release(held);
    return result;
}

#define FREOPEN(name)                                                                              \
    CFIO_LIBC(FILE *, name, (const char *path, const char *mode, FILE *stream))                    \
    {                                                                                              \
        return reopen(CFIO_LIBC_NEXT(name), path, mode, stream);                                   \
    }

/* clang-format off */
OPEN_PATH(open)
OPEN_PATH(open64)
OPEN_AT(openat)
OPEN_AT(openat64)
OPEN_PATH_FORTIFIED(__open_2)
OPEN_PATH_FORTIFIED(__open64_2)
OPEN_AT_FORTIFIED(__openat_2)
OPEN_AT_FORTIFIED(__openat64_2)
CREAT(creat)
CREAT(creat64)
TEMPORARY(mkstemp, (char *path), (path))
TEMPORARY(mkostemp, (char *path, int flags), (path, flags))
TEMPORARY(mkstemps, (char *path, int suffix), (path, suffix))
TEMPORARY(mkostemps, (char *path, int suffix, int flags), (path, suffix, flags))
FOPEN(fopen)
FOPEN(fopen64)
FREOPEN(freopen)
FREOPEN(freopen64)

CFIO_LIBC_BEFORE(FILE *, fdopen, (int fd, const char *mode), (fd, mode),
                 if (stdio_flags(mode) != O_RDONLY) cfio_descriptor_before_write(fd))
CFIO_LIBC_AROUND(int, fclose, (FILE *stream), (stream),
                 uint64_t held = cfio_descriptor_forget(stdio_descriptor(stream)),
                 cfio_descriptor_release(held))
/* clang-format on */
