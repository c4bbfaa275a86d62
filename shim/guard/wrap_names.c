/* The calls that change a file by its name, or change the name. */
#include "shim/guard/libc.h"
#include "shim/guard/order.h"

#include <sys/time.h>
#include <utime.h>

#define CHANGE(name, parameters, arguments, place)                                                 \
    CFIO_LIBC_BEFORE(int, name, parameters, arguments, cfio_order_before_change(place))
// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own
#define CLOBBER(name, parameters, arguments, place, is_claimed)                                    \
    CFIO_LIBC(int, name, parameters)                                                               \
    {                                                                                              \
        if (is_claimed)                                                                            \
            return 0;                                                                              \
        cfio_order_before_change(place);                                                           \
        return CFIO_LIBC_NEXT(name) arguments;                                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define CREATE(name, parameters, arguments, place)                                                 \
    CFIO_LIBC_BEFORE(int, name, parameters, arguments, cfio_order_before_create(place))
#define MOVE(name, parameters, arguments, from, to)                                                \
    CFIO_LIBC_BEFORE(int, name, parameters, arguments, cfio_order_before_move(from, to))

#define LINK_AT(directory, path) CFIO_AT(directory, path, AT_SYMLINK_NOFOLLOW)

/* Unlike the other calls, linkat follows a symbolic link only when asked to. */
static struct cfio_place link_source(int directory, const char *path, int flags)
{
    return CFIO_AT(directory, path,
                   flags & AT_SYMLINK_FOLLOW ? flags : flags | AT_SYMLINK_NOFOLLOW);
}

/* clang-format off */
CLOBBER(unlink, (const char *path), (path), CFIO_LINK(path), cfio_order_is_claimed(path, true))
CHANGE(unlinkat, (int at, const char *path, int flags), (at, path, flags), LINK_AT(at, path))
CHANGE(remove, (const char *path), (path), CFIO_LINK(path))
CHANGE(rmdir, (const char *path), (path), CFIO_LINK(path))
CLOBBER(truncate, (const char *path, off_t size), (path, size), CFIO_PATH(path),
        size == 0 && cfio_order_is_claimed(path, false))
CLOBBER(truncate64, (const char *path, off_t size), (path, size), CFIO_PATH(path),
        size == 0 && cfio_order_is_claimed(path, false))

/* A late write would undo new times, and new permissions could refuse it. */
CHANGE(utime, (const char *path, const struct utimbuf *times), (path, times), CFIO_PATH(path))
CHANGE(utimes, (const char *path, const struct timeval *times), (path, times), CFIO_PATH(path))
CHANGE(utimensat, (int at, const char *path, const struct timespec *times, int flags),
       (at, path, times, flags), CFIO_AT(at, path, flags))
CHANGE(chmod, (const char *path, mode_t mode), (path, mode), CFIO_PATH(path))
CHANGE(fchmodat, (int at, const char *path, mode_t mode, int flags), (at, path, mode, flags),
       CFIO_AT(at, path, flags))
CHANGE(chown, (const char *path, uid_t user, gid_t group), (path, user, group), CFIO_PATH(path))
CHANGE(lchown, (const char *path, uid_t user, gid_t group), (path, user, group), CFIO_LINK(path))
CHANGE(fchownat, (int at, const char *path, uid_t user, gid_t group, int flags),
       (at, path, user, group, flags), CFIO_AT(at, path, flags))

CREATE(symlink, (const char *target, const char *path), (target, path), CFIO_LINK(path))
CREATE(symlinkat, (const char *target, int at, const char *path), (target, at, path),
       LINK_AT(at, path))

MOVE(rename, (const char *from, const char *to), (from, to), CFIO_LINK(from), CFIO_LINK(to))
MOVE(renameat, (int from_at, const char *from, int to_at, const char *to),
     (from_at, from, to_at, to), LINK_AT(from_at, from), LINK_AT(to_at, to))
MOVE(renameat2, (int from_at, const char *from, int to_at, const char *to, unsigned flags),
     (from_at, from, to_at, to, flags), LINK_AT(from_at, from), LINK_AT(to_at, to))
MOVE(link, (const char *from, const char *to), (from, to), CFIO_LINK(from), CFIO_LINK(to))
MOVE(linkat, (int from_at, const char *from, int to_at, const char *to, int flags),
     (from_at, from, to_at, to, flags), link_source(from_at, from, flags), LINK_AT(to_at, to))
/* clang-format on */
