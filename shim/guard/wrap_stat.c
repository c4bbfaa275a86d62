/* The calls that describe a file or list a directory. */
#include "shim/guard/libc.h"
#include "shim/guard/order.h"

#include <dirent.h>

static bool stat_is_old(struct cfio_place place, uint64_t mark, const struct stat *status)
{
    return cfio_order_after_stat(place, mark, status->st_mode, status->st_uid, status->st_ino);
}

static bool statx_is_old(struct cfio_place place, uint64_t mark, const struct statx *status)
{
    return cfio_order_after_stat(place, mark, status->stx_mode, status->stx_uid, status->stx_ino);
}

/* The first answer names the file, so an unrelated one costs no second call. */
#define DESCRIBE(name, parameters, arguments, is_old, place)                                       \
    CFIO_LIBC(int, name, parameters)                                                               \
    {                                                                                              \
        __typeof__(wrap_##name) *real = CFIO_LIBC_NEXT(name);                                      \
        uint64_t mark = cfio_order_mark();                                                         \
        int result = real arguments;                                                               \
        return result == 0 && is_old(place, mark, status) ? real arguments : result;               \
    }

#define STAT(name, parameters, arguments, place)                                                   \
    DESCRIBE(name, parameters, arguments, stat_is_old, place)                                      \
    DESCRIBE(name##64, parameters, arguments, stat_is_old, place)

/* A program that empties a directory would otherwise list a marker, and fail to delete it. */
#define READDIR(name)                                                                              \
    CFIO_LIBC(struct dirent *, name, (DIR * directory))                                            \
    {                                                                                              \
        struct dirent *entry;                                                                      \
        do                                                                                         \
            entry = CFIO_LIBC_NEXT(name)(directory);                                               \
        while (entry && cfio_order_outwait_marker(dirfd(directory), entry->d_name));               \
        return entry;                                                                              \
    }

/* clang-format off */
STAT(stat, (const char *path, struct stat *status), (path, status), CFIO_PATH(path))
STAT(lstat, (const char *path, struct stat *status), (path, status), CFIO_PATH(path))
STAT(fstatat, (int at, const char *path, struct stat *status, int flags),
     (at, path, status, flags), CFIO_AT(at, path, flags))
DESCRIBE(statx, (int at, const char *path, int flags, unsigned mask, struct statx *status),
         (at, path, flags, mask, status), statx_is_old, CFIO_AT(at, path, flags))

/* What programs built before glibc 2.33 call. */
STAT(__xstat, (int version, const char *path, struct stat *status), (version, path, status),
     CFIO_PATH(path))
STAT(__lxstat, (int version, const char *path, struct stat *status), (version, path, status),
     CFIO_PATH(path))
STAT(__fxstatat, (int version, int at, const char *path, struct stat *status, int flags),
     (version, at, path, status, flags), CFIO_AT(at, path, flags))

READDIR(readdir)
READDIR(readdir64)
/* clang-format on */
