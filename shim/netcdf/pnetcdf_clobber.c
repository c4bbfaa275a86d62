#include "shim/netcdf/pnetcdf_clobber.h"

#include "common/settings.h"
#include "shim/guard/order.h"
#include "shim/pmpi/file.h"
#include "shim/pmpi/file_hint.h"
#include "shim/pmpi/world.h"

#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/xattr.h>
#include <unistd.h>

static CFIO_THREAD_LOCAL struct {
    const char *name;     /* of the dataset */
    bool needs_new_inode; /* for hints that apply only when a file is created */
    const char *path;     /* of the skipped call, or null */
    bool unlinks;
    uint64_t inode;
} clobber;

/* Without changing it, which another thread could notice. Negative if it is unknown. */
static long read_umask(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    char line[128];
    long mask = -1;

    if (!status)
        return -1;
    while (mask < 0 && fgets(line, sizeof line, status))
        if (strncmp(line, "Umask:", strlen("Umask:")) == 0)
            mask = strtol(line + strlen("Umask:"), NULL, 8);
    fclose(status);
    return mask;
}

/* Whether a new file at `path` would get the permissions and the group that the old one has. */
static bool looks_new(const char *path, const struct stat *old)
{
    char buffer[PATH_MAX];
    struct stat parent;
    long mask = read_umask();

    snprintf(buffer, sizeof buffer, "%s", path);
    const char *directory = dirname(buffer);

    return mask >= 0 && (old->st_mode & ALLPERMS) == (DEFFILEMODE & ~(mode_t)mask) &&
           stat(directory, &parent) == 0 && eaccess(directory, W_OK) == 0 &&
           old->st_gid == (parent.st_mode & S_ISGID ? parent.st_gid : getegid()) &&
           getxattr(directory, "system.posix_acl_default", NULL, 0) <= 0 &&
           getxattr(path, "system.posix_acl_access", NULL, 0) <= 0;
}

/*
 * A reader keeps the old contents of a file that is unlinked. The kernel grants a write lease only
 * on a file that nobody else has open. Should it break in this moment, SIGURG does no harm.
 */
static bool is_unused(int fd)
{
    return fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_WRLCK) == 0 &&
           fcntl(fd, F_SETLEASE, F_UNLCK) == 0;
}

static bool may_reuse(const char *path, const struct stat *old)
{
    if (clobber.needs_new_inode || old->st_nlink != 1 || !looks_new(path, old))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    bool unused = is_unused(fd);

    close(fd);
    return unused;
}

/* The MPI library's own files come here too. */
static const char *find_dataset_path(const char *path)
{
    const char *paths[CFIO_PATH_READINGS];

    for (int i = cfio_path_readings(clobber.name, paths); i-- > 0;)
        if (strcmp(paths[i], path) == 0)
            return paths[i];
    return NULL;
}

static bool claim(const char *called_path, bool unlinks)
{
    const char *path = find_dataset_path(called_path);
    struct stat old;

    if (!path || cfio_file_last_opened || cfio_settings_excludes(&cfio_settings, path) ||
        fstatat(AT_FDCWD, path, &old, unlinks ? AT_SYMLINK_NOFOLLOW : 0) != 0 ||
        !cfio_scope_may_be_forwarded(old.st_mode, old.st_uid) || eaccess(path, W_OK) != 0 ||
        (unlinks && !may_reuse(path, &old)))
        return false;
    clobber.path = path;
    clobber.unlinks = unlinks;
    clobber.inode = old.st_ino;
    return true;
}

void cfio_clobber_begin(const char *name, MPI_Info info)
{
    char value[CFIO_HINT_BYTES];

    clobber.name = name;
    clobber.needs_new_inode = cfio_hint_text(info, "striping_factor", value) ||
                              cfio_hint_text(info, "striping_unit", value) ||
                              cfio_hint_text(info, "file_perm", value);
    cfio_order_claim_clobber = name ? claim : NULL;
}

enum outcome {
    NOT_DEFERRED,
    DEFERRED,
    FAILED,
};

/* Outside the bracket, unlink and truncate are the guard's, and wait after all. */
static enum outcome empty_file(struct cfio_file *file, bool is_created)
{
    if (!is_created) {
        /* The create has failed already, and the program will be told that. */
        (void)!(clobber.unlinks ? unlink(clobber.path) : truncate(clobber.path, 0));
        return NOT_DEFERRED;
    }
    if (!file || cfio_stream_plan(file->stream)->identity.inode != clobber.inode)
        return truncate(clobber.path, 0) == 0 ? NOT_DEFERRED : FAILED;
    int64_t begin_ns = cfio_call_begin();
    int failure = cfio_stream_resize(file->stream, 0);

    cfio_call_end(begin_ns, file->stats);
    return failure ? FAILED : DEFERRED;
}

bool cfio_clobber_end(MPI_Comm comm, bool is_created)
{
    struct cfio_file *file = cfio_file_find_forwarded(cfio_file_last_opened);

    cfio_order_claim_clobber = NULL;
    int outcome = (int)(clobber.path ? empty_file(file, is_created) : NOT_DEFERRED);

    clobber.path = NULL;
    CFIO_MPI(PMPI_Bcast, &outcome, 1, MPI_INT, 0, comm);
    if (outcome == DEFERRED && file)
        cfio_stream_mark_fenced(file->stream);
    return outcome != FAILED;
}
