/*
 * An entry goes stale if its descriptor is closed behind the guard's back, as by close_range.
 * That costs waits and nothing else, until an open reuses the number.
 */
#include "shim/guard/descriptors.h"

#include "shim/guard/order.h"
#include "shim/ledger.h"

#include <dirent.h>
#include <stdlib.h>

_Atomic bool cfio_descriptor_unwritten[CFIO_DESCRIPTOR_LIMIT];

/* The inode that each descriptor holds, or zero. */
static _Atomic uint64_t held_inodes[CFIO_DESCRIPTOR_LIMIT];

static bool is_listed(int fd)
{
    return (unsigned)fd < CFIO_DESCRIPTOR_LIMIT;
}

static uint64_t held_by(int fd)
{
    return is_listed(fd) ? atomic_load(&held_inodes[fd]) : 0;
}

/* Takes over a hold on `inode`, if that is not zero. */
static void list(int fd, uint64_t inode, bool unwritten)
{
    if (!is_listed(fd))
        return;
    uint64_t stale = atomic_exchange(&held_inodes[fd], inode);

    atomic_store(&cfio_descriptor_unwritten[fd], unwritten);
    if (stale)
        cfio_ledger_release(stale);
}

/* Returns whether the descriptor can write to a regular file. */
static bool adopt(struct cfio_scope *scope, int fd, int flags, uint64_t mark)
{
    struct stat status;
    uint64_t inode = 0;
    /* Without a name, a file is neither forwarded nor anyone's sign that output is ready. */
    bool named = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0;
    bool writable = named && (flags & O_ACCMODE) != O_RDONLY;

    if (named && cfio_scope_may_be_forwarded(status.st_mode, status.st_uid)) {
        inode = status.st_ino;
        cfio_order_await_file(scope, CFIO_FD(fd), mark, inode);
        cfio_ledger_hold(inode);
    }
    list(fd, inode, writable);
    return writable;
}

void cfio_descriptor_opened(int fd, int flags, uint64_t mark)
{
    struct cfio_scope scope;

    if (fd < 0 || !cfio_scope_enter(&scope))
        return;
    bool writable = adopt(&scope, fd, flags, mark);

    cfio_scope_leave(&scope, CFIO_FD(fd));
    if (writable && !is_listed(fd))
        cfio_descriptor_before_change(fd);
}

void cfio_descriptor_start(void)
{
    DIR *directory = opendir("/proc/self/fd");

    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        int fd = entry->d_name[0] == '.' ? -1 : (int)strtol(entry->d_name, NULL, 10);
        int flags = fcntl(fd, F_GETFL);

        /* A write-only one, such as a log, was in use before there was anything to wait for. */
        if (flags >= 0)
            cfio_descriptor_opened(fd, (flags & O_ACCMODE) == O_RDWR ? O_RDWR : O_RDONLY,
                                   cfio_order_mark());
    }
    closedir(directory);
}

static bool is_tracked(int fd)
{
    return held_by(fd) || (is_listed(fd) && atomic_load(&cfio_descriptor_unwritten[fd]));
}

void cfio_descriptor_copied(int fd, int copy)
{
    struct cfio_scope scope;

    if (copy < 0 || copy == fd || !(is_tracked(fd) || is_tracked(copy)))
        return;
    /* A copy is often made for stdio or mmap, whose writes the guard does not see. */
    cfio_descriptor_before_write(fd);
    if (!cfio_scope_enter(&scope))
        return;
    uint64_t inode = held_by(fd);

    if (inode)
        cfio_ledger_hold(inode);
    list(copy, inode, false);
    cfio_scope_leave(&scope, CFIO_FD(copy));
}

uint64_t cfio_descriptor_forget(int fd)
{
    if (!cfio_scope_is_program() || !is_tracked(fd) || !cfio_scope_is_client())
        return 0;
    atomic_store(&cfio_descriptor_unwritten[fd], false);
    return atomic_exchange(&held_inodes[fd], 0);
}

void cfio_descriptor_release(uint64_t held)
{
    struct cfio_scope scope;

    if (!held || !cfio_scope_enter(&scope))
        return;
    cfio_ledger_release(held);
    cfio_scope_leave(&scope, CFIO_PATH(NULL));
}

void cfio_descriptor_before_change(int fd)
{
    if (!is_listed(fd) || is_tracked(fd))
        cfio_order_before_change(CFIO_FD(fd));
}

void cfio_descriptor_first_write(int fd)
{
    if (cfio_thread_inside || !cfio_scope_is_client())
        return;
    cfio_order_before_change(CFIO_FD(fd));
    /* Only now, so that another thread's write waits too. Pairs with cfio_descriptor_before_write.
     */
    atomic_store_explicit(&cfio_descriptor_unwritten[fd], false, memory_order_release);
}
