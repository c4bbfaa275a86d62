#include "shim/guard/order.h"

#include "common/settings.h"
#include "shim/ledger.h"

#include <errno.h>
#include <string.h>

#define MARKER_SUFFIX ".cfio-pending"

/*
 * MPI libraries make and delete these for new communicators and windows, and nobody takes them
 * for a sign that output is ready. One that is missing here costs only a wait.
 */
static const char *const mpi_scratch_prefixes[] = {
    "/dev/shm/mpich_",
    "/dev/shm/osc_",
    "/dev/shm/Intel_MPI_",
    "/dev/shm/mv2_",
};

enum presence {
    ABSENT,
    PRESENT,
    UNORDERED, /* a device, pipe or socket, or a path on which the real call will fail too */
};

static enum presence look_at(struct cfio_place place, struct stat *status)
{
    int flags = place.flags & (AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);

    if (fstatat(place.directory, place.path, status, flags) != 0)
        return errno == ENOENT ? ABSENT : UNORDERED;
    return S_ISREG(status->st_mode) || S_ISLNK(status->st_mode) || S_ISDIR(status->st_mode)
               ? PRESENT
               : UNORDERED;
}

/* Not inlined, to keep the buffer off the stack of a call that has nothing to wait for. */
__attribute__((noinline)) static bool is_exempt(struct cfio_place place)
{
    char buffer[PATH_MAX];
    const char *path = cfio_place_path(place, buffer);

    for (size_t i = 0; i < CFIO_COUNT(mpi_scratch_prefixes); i++)
        if (strncmp(path, mpi_scratch_prefixes[i], strlen(mpi_scratch_prefixes[i])) == 0)
            return true;
    return cfio_settings_excludes(&cfio_settings, path);
}

static void await_commits_timed(struct cfio_scope *scope)
{
    cfio_scope_may_wait(scope);
    cfio_ledger_await_commits();
}

static void await_commits(struct cfio_scope *scope, struct cfio_place place)
{
    if (!is_exempt(place))
        await_commits_timed(scope);
}

/* A call on an unrelated file is not timed, or a slow one would be reported as a wait. */
static bool await_file(struct cfio_scope *scope, uint64_t inode, uint64_t mark)
{
    if (cfio_ledger_may_know(inode))
        cfio_scope_may_wait(scope);
    return cfio_ledger_await_file(inode, mark);
}

/* Also for an excluded path, which may be a link to a file that is forwarded. */
static void await_contents(struct cfio_scope *scope, const struct stat *status)
{
    if (cfio_scope_may_be_forwarded(status->st_mode, status->st_uid))
        await_file(scope, status->st_ino, cfio_ledger_mark());
}

uint64_t cfio_order_mark(void)
{
    return cfio_scope_is_program() ? cfio_ledger_mark() : 0;
}

bool cfio_order_await_file(struct cfio_scope *scope, struct cfio_place place, uint64_t mark,
                           uint64_t inode)
{
    struct statx fresh;

    if (!await_file(scope, inode, mark))
        return false;
    /* NFS has just cached the size from before the landing, and would keep it for seconds. */
    statx(place.directory, place.path, (place.flags & AT_EMPTY_PATH) | AT_STATX_FORCE_SYNC,
          STATX_BASIC_STATS, &fresh);
    return true;
}

bool cfio_order_after_stat(struct cfio_place place, uint64_t mark, mode_t mode, uid_t owner,
                           uint64_t inode)
{
    struct cfio_scope scope;
    bool changed = false;

    if (!cfio_scope_enter(&scope))
        return false;
    if (cfio_scope_may_be_forwarded(mode, owner))
        changed = cfio_order_await_file(&scope, place, mark, inode);
    cfio_scope_leave(&scope, place);
    return changed;
}

void cfio_order_before_open(int directory, const char *path, int flags)
{
    struct cfio_place place = CFIO_AT(directory, path, 0);
    /* gfortran opens even its inputs O_RDWR, so that mode waits at its first write instead. */
    bool changes = (flags & O_TRUNC) || (flags & O_ACCMODE) == O_WRONLY;
    struct cfio_scope scope;
    struct stat status;

    if ((!changes && !(flags & O_CREAT)) || !cfio_scope_enter(&scope))
        return;
    enum presence presence = look_at(place, &status);
    if (presence == ABSENT && (flags & O_CREAT)) {
        await_commits(&scope, place);
    } else if (presence == PRESENT && S_ISREG(status.st_mode) && changes) {
        await_contents(&scope, &status);
        await_commits(&scope, place);
    }
    cfio_scope_leave(&scope, place);
}

void cfio_order_before_change(struct cfio_place place)
{
    struct cfio_scope scope;
    struct stat status;

    if (!cfio_scope_enter(&scope))
        return;
    if (look_at(place, &status) == PRESENT) {
        await_contents(&scope, &status);
        await_commits(&scope, place);
    }
    cfio_scope_leave(&scope, place);
}

CFIO_THREAD_LOCAL bool (*cfio_order_claim_clobber)(const char *path, bool unlinks);

bool cfio_order_is_claimed(const char *path, bool unlinks)
{
    struct cfio_scope scope;

    if (!cfio_order_claim_clobber || !cfio_scope_enter(&scope))
        return false;
    bool is_claimed = cfio_order_claim_clobber(path, unlinks);
    cfio_scope_leave(&scope, CFIO_PATH(path));
    return is_claimed;
}

void cfio_order_before_create(struct cfio_place place)
{
    struct cfio_scope scope;
    struct stat status;

    if (!cfio_scope_enter(&scope))
        return;
    if (look_at(place, &status) == ABSENT)
        await_commits(&scope, place);
    cfio_scope_leave(&scope, place);
}

void cfio_order_before_move(struct cfio_place from, struct cfio_place to)
{
    struct cfio_scope scope;
    struct stat source, target;

    if (!cfio_scope_enter(&scope))
        return;
    if (look_at(from, &source) == PRESENT) {
        enum presence presence = look_at(to, &target);

        /* Any file below a directory may be forwarded. */
        if (S_ISDIR(source.st_mode)) {
            cfio_scope_may_wait(&scope);
            cfio_ledger_await_all();
        }
        await_contents(&scope, &source);
        if (presence == PRESENT)
            await_contents(&scope, &target);
        if (presence != UNORDERED && !(is_exempt(from) && is_exempt(to)))
            await_commits_timed(&scope);
    }
    cfio_scope_leave(&scope, from);
}

void cfio_order_before_process(void)
{
    struct cfio_scope scope;

    if (!cfio_scope_enter(&scope))
        return;
    cfio_scope_may_wait(&scope);
    cfio_ledger_await_all();
    cfio_scope_leave(&scope, CFIO_PATH(NULL));
}

static bool is_marker_name(const char *name)
{
    size_t length = strlen(name);

    return name[0] == '.' && length > sizeof MARKER_SUFFIX &&
           strcmp(name + length - strlen(MARKER_SUFFIX), MARKER_SUFFIX) == 0;
}

bool cfio_order_outwait_marker(int directory, const char *name)
{
    struct cfio_place place = CFIO_AT(directory, name, AT_SYMLINK_NOFOLLOW);
    struct cfio_scope scope;
    struct stat status;

    if (!cfio_scope_is_program() || !is_marker_name(name) || !cfio_scope_enter(&scope))
        return false;
    await_commits_timed(&scope);
    bool gone = look_at(place, &status) == ABSENT;
    cfio_scope_leave(&scope, CFIO_FD(directory));
    return gone;
}
