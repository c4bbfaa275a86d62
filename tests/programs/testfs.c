/*
 * Storage that is really slow, really fills up and really fails: a FUSE view of a directory.
 *
 *     testfs BACKING MOUNT JOURNAL
 *
 * Looking up MOUNT/.testfs/COMMAND gives an order, so any language can, and the shim's guard has
 * no reason to wait first. The answer is ENOENT, or another error for an order that failed.
 *
 *     hold            writes to datasets (*.nc) block
 *     release=MS      they go on after that delay; fails if the hold had to expire
 *     rate=BYTES      the speed of writes, per second; 0 is unlimited
 *     room=BYTES      after this many more, writes fail
 *     error=NAME      with ENOSPC (the default), EDQUOT or EIO
 *     fail-close      closing a dataset that was opened from now on, and written, fails with it
 *
 * The journal gets a line for each order and each change, as it happens.
 */
// needs: fuse3
#define FUSE_USE_VERSION 31

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fuse.h>
#include <fuse_lowlevel.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define CONTROL "/.testfs"

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S  INT64_C(1000000000)

/* A client that wrongly waits for held storage fails its test instead of hanging it. */
#define LONGEST_HOLD_NS (20 * NS_PER_S)

/* Keeps the guard from taking a file here for its backing file. */
#define INODE_OFFSET (UINT64_C(1) << 40)

struct file {
    int fd;
    bool fails_close;
    atomic_bool written;
    char path[];
};

static int backing, journal;
static _Atomic int64_t held_until_ns, bytes_per_s, room_bytes = INT64_MAX;
static atomic_int failure = ENOSPC;
static atomic_bool closes_fail;

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static const char *relative(const char *path)
{
    return path[1] ? path + 1 : ".";
}

static struct file *file_of(const struct fuse_file_info *info)
{
    return (struct file *)(uintptr_t)info->fh; // NOLINT(performance-no-int-to-ptr): FUSE's handle
}

static bool is_dataset(const char *path)
{
    return fnmatch("*.nc", path, 0) == 0;
}

static int status_of(ssize_t result)
{
    return result < 0 ? -errno : (int)result;
}

/* Journals a change that has been made, or passes on its failure. */
static int changed(ssize_t result, const char *what, const char *path)
{
    if (result < 0)
        return -errno;
    dprintf(journal, "%s %s\n", what, relative(path));
    return (int)result;
}

static int obey(const char *command)
{
    const char *equals = strchr(command, '=');
    const char *word = equals ? equals + 1 : "";
    int64_t number = strtoll(word, NULL, 10);

    dprintf(journal, "order %s\n", command);
    if (strcmp(command, "hold") == 0)
        held_until_ns = now_ns() + LONGEST_HOLD_NS;
    else if (fnmatch("release=*", command, 0) == 0)
        return atomic_exchange(&held_until_ns, now_ns() + number * NS_PER_MS) < now_ns()
                   ? -ETIMEDOUT
                   : -ENOENT;
    else if (fnmatch("rate=*", command, 0) == 0)
        bytes_per_s = number;
    else if (fnmatch("room=*", command, 0) == 0)
        room_bytes = number;
    else if (fnmatch("error=*", command, 0) == 0)
        failure = strcmp(word, "EDQUOT") == 0 ? EDQUOT : strcmp(word, "EIO") == 0 ? EIO : ENOSPC;
    else if (strcmp(command, "fail-close") == 0)
        closes_fail = true;
    else
        return -EINVAL;
    return -ENOENT;
}

static int fs_getattr(const char *path, struct stat *status, struct fuse_file_info *info)
{
    if (!info && fnmatch(CONTROL "/*", path, 0) == 0)
        return obey(path + sizeof CONTROL);
    if (!info && strcmp(path, CONTROL) == 0) {
        *status = (struct stat){.st_mode = S_IFDIR | 0755, .st_nlink = 2, .st_ino = 2};
        return 0;
    }
    int result = info ? fstat(file_of(info)->fd, status)
                      : fstatat(AT_FDCWD, relative(path), status, AT_SYMLINK_NOFOLLOW);

    status->st_ino += INODE_OFFSET;
    return status_of(result);
}

static int fs_create(const char *path, mode_t mode, struct fuse_file_info *info)
{
    struct file *file = calloc(1, sizeof *file + strlen(path) + 1);

    if (!file)
        return -ENOMEM;
    file->fd = openat(AT_FDCWD, relative(path), info->flags & ~O_DIRECT, mode);
    if (file->fd < 0) {
        int error = -errno;

        free(file);
        return error;
    }
    memcpy(file->path, path, strlen(path) + 1);
    file->fails_close = closes_fail && is_dataset(path);
    info->fh = (uintptr_t)file;
    info->direct_io = 1;
    /* In some kernels a flush queues behind another process's held write. */
    info->noflush = !file->fails_close;
    if (info->flags & (O_CREAT | O_TRUNC))
        changed(0, info->flags & O_CREAT ? "create" : "truncate", path);
    return 0;
}

static int fs_open(const char *path, struct fuse_file_info *info)
{
    return fs_create(path, 0, info);
}

static int fs_read(const char *path, char *data, size_t bytes, off_t at,
                   struct fuse_file_info *info)
{
    (void)path;
    return status_of(pread(file_of(info)->fd, data, bytes, at));
}

/* All writers queue for one device. */
static void take_time(size_t bytes)
{
    static pthread_mutex_t device = PTHREAD_MUTEX_INITIALIZER;
    int64_t rate = bytes_per_s;

    if (rate) {
        pthread_mutex_lock(&device);
        usleep((useconds_t)((int64_t)bytes * 1000000 / rate));
        pthread_mutex_unlock(&device);
    }
}

static int fs_write(const char *path, const char *data, size_t bytes, off_t at,
                    struct fuse_file_info *info)
{
    struct file *file = file_of(info);

    (void)path;
    while (is_dataset(file->path) && now_ns() < held_until_ns &&
           !fuse_session_exited(fuse_get_session(fuse_get_context()->fuse)))
        usleep(2000);
    int64_t room = atomic_fetch_sub(&room_bytes, (int64_t)bytes);

    if (room <= 0)
        return -failure;
    if ((size_t)room < bytes)
        bytes = (size_t)room;
    take_time(bytes);
    file->written = true;
    /* As on NFS, the bytes were never stored, and only the close says so. */
    if (file->fails_close)
        return (int)bytes;
    return changed(pwrite(file->fd, data, bytes, at), "write", file->path);
}

static int fs_flush(const char *path, struct fuse_file_info *info)
{
    (void)path;
    return file_of(info)->fails_close && file_of(info)->written ? -failure : 0;
}

static int fs_fsync(const char *path, int data_only, struct fuse_file_info *info)
{
    (void)data_only;
    return fs_flush(path, info);
}

static int fs_release(const char *path, struct fuse_file_info *info)
{
    (void)path;
    close(file_of(info)->fd);
    free(file_of(info));
    return 0;
}

static int fs_truncate(const char *path, off_t size, struct fuse_file_info *info)
{
    if (info)
        return changed(ftruncate(file_of(info)->fd, size), "truncate", file_of(info)->path);
    return changed(truncate(relative(path), size), "truncate", path);
}

static int fs_opendir(const char *path, struct fuse_file_info *info)
{
    DIR *directory = opendir(relative(path));

    info->fh = (uintptr_t)directory;
    return directory ? 0 : -errno;
}

static int fs_readdir(const char *path, void *list, fuse_fill_dir_t add, off_t at,
                      struct fuse_file_info *info, enum fuse_readdir_flags flags)
{
    DIR *directory = (DIR *)file_of(info);

    (void)path, (void)at, (void)flags;
    rewinddir(directory);
    for (const struct dirent *entry; (entry = readdir(directory));)
        add(list, entry->d_name, NULL, 0, 0);
    return 0;
}

static int fs_releasedir(const char *path, struct fuse_file_info *info)
{
    (void)path;
    return status_of(closedir((DIR *)file_of(info)));
}

static int fs_readlink(const char *path, char *target, size_t room)
{
    memset(target, 0, room);
    return readlink(relative(path), target, room - 1) < 0 ? -errno : 0;
}

static int fs_mkdir(const char *path, mode_t mode)
{
    return status_of(mkdir(relative(path), mode));
}

static int fs_rmdir(const char *path)
{
    return changed(rmdir(relative(path)), "rmdir", path);
}

static int fs_unlink(const char *path)
{
    return changed(unlink(relative(path)), "unlink", path);
}

static int fs_symlink(const char *target, const char *path)
{
    return changed(symlink(target, relative(path)), "symlink", path);
}

static int fs_link(const char *from, const char *to)
{
    return changed(link(relative(from), relative(to)), "link", to);
}

static int fs_rename(const char *from, const char *to, unsigned flags)
{
    return changed(renameat2(AT_FDCWD, relative(from), AT_FDCWD, relative(to), flags), "rename",
                   to);
}

static int fs_chmod(const char *path, mode_t mode, struct fuse_file_info *info)
{
    path = info ? file_of(info)->path : path;
    return changed(chmod(relative(path), mode), "chmod", path);
}

static int fs_utimens(const char *path, const struct timespec times[2], struct fuse_file_info *info)
{
    path = info ? file_of(info)->path : path;
    return changed(utimensat(AT_FDCWD, relative(path), times, AT_SYMLINK_NOFOLLOW), "utime", path);
}

/* Nothing is cached, and libfuse makes no rename or unlink wait for a write: that is the shim's
 * job. */
static void *fs_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
    (void)connection;
    /* Every path is taken from here. Not earlier, since libfuse moves to "/" as it starts. */
    if (fchdir(backing) != 0)
        abort();
    config->use_ino = config->nullpath_ok = config->hard_remove = 1;
    config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
    return NULL;
}

static const struct fuse_operations operations = {
    .init = fs_init,
    .getattr = fs_getattr,
    .create = fs_create,
    .open = fs_open,
    .read = fs_read,
    .write = fs_write,
    .flush = fs_flush,
    .fsync = fs_fsync,
    .release = fs_release,
    .truncate = fs_truncate,
    .opendir = fs_opendir,
    .readdir = fs_readdir,
    .releasedir = fs_releasedir,
    .readlink = fs_readlink,
    .mkdir = fs_mkdir,
    .rmdir = fs_rmdir,
    .unlink = fs_unlink,
    .symlink = fs_symlink,
    .link = fs_link,
    .rename = fs_rename,
    .chmod = fs_chmod,
    .utimens = fs_utimens,
};

int main(int count, char **words)
{
    if (count != 4 || words[2][0] != '/') {
        fprintf(stderr, "usage: testfs BACKING /MOUNT JOURNAL\n");
        return 2;
    }
    journal = open(words[3], O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    backing = open(words[1], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (journal < 0 || backing < 0) {
        perror("testfs");
        return 1;
    }
    /* However its test ends, this ends too, and takes the mount with it. */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    char *options[] = {words[0], "-f", "-o", "auto_unmount,max_idle_threads=100", words[2], NULL};

    return fuse_main(5, options, &operations, NULL);
}
