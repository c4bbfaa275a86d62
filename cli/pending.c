#include "cli/pending.h"

#include "common/marker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A marker this old by the wall clock is watched for a few beats only, in case clocks are wrong. */
#define ANCIENT_S       3600
#define ANCIENT_WATCH_S (2.5 * CFIO_MARKER_BEAT_S)

static void read_owner(struct cfio_pending *pending, int fd)
{
    char line[HOST_NAME_MAX + 32] = "";
    char *space = pread(fd, line, sizeof line - 1, 0) > 0 ? strrchr(line, ' ') : NULL;
    char *end = NULL;
    long pid = space ? strtol(space + 1, &end, 10) : 0;

    pending->host[0] = '\0';
    if (pid <= 0 || pid > INT_MAX || *end != '\n')
        return;
    snprintf(pending->host, sizeof pending->host, "%.*s", (int)(space - line), line);
    pending->pid = (int)pid;
}

static bool is_this_host(const char *host)
{
    char ours[HOST_NAME_MAX + 1] = "";

    return gethostname(ours, sizeof ours - 1) == 0 && host[0] && strcmp(host, ours) == 0;
}

/* A zombie counts as gone, and has no executable. Another user's process gives EACCES. */
static bool is_gone(int pid)
{
    char link[64], target[1];

    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    return readlink(link, target, sizeof target) < 0 && errno == ENOENT;
}

static bool same_beat(const struct cfio_pending *pending, const struct stat *status)
{
    return pending->inode == status->st_ino && pending->beat.tv_sec == status->st_mtim.tv_sec &&
           pending->beat.tv_nsec == status->st_mtim.tv_nsec;
}

static bool is_silent(const struct cfio_pending *pending, double silence_s)
{
    if (difftime(time(NULL), pending->beat.tv_sec) > MAX(ANCIENT_S, silence_s))
        silence_s = MIN(silence_s, ANCIENT_WATCH_S);
    return (double)(cfio_now_ns() - pending->beat_seen_ns) > silence_s * CFIO_NS_PER_S;
}

/*
 * The line is read first, because a server locks before it writes. A lock says nothing of another
 * host: it may not reach this one, or outlast a crash. A free lock alone is not enough either,
 * since a server goes on without one, as when it takes a marker over during our own brief lock.
 */
static int judge(struct cfio_pending *pending, int fd, double silence_s)
{
    read_owner(pending, fd);
    if (is_this_host(pending->host)) {
        bool was_free = flock(fd, LOCK_SH | LOCK_NB) == 0;

        if (!was_free && errno == EWOULDBLOCK)
            return CFIO_PENDING_ALIVE; /* even if the job is suspended */
        flock(fd, LOCK_UN);
        if (was_free && is_gone(pending->pid))
            return CFIO_PENDING_DEAD;
    }
    return is_silent(pending, silence_s) ? CFIO_PENDING_SILENT : CFIO_PENDING_ALIVE;
}

static int absent_or_error(void)
{
    /* NFS says ESTALE of a file that another host has just removed; the next look will tell. */
    return errno == ENOENT ? CFIO_PENDING_LANDED : errno == ESTALE ? CFIO_PENDING_ALIVE : -errno;
}

int cfio_pending_check(struct cfio_pending *pending, double silence_s)
{
    /* Opening makes NFS fetch fresh times. An unreadable marker still shows its heartbeat. */
    int fd = open(pending->marker, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    int state;

    if (fd < 0 && errno != EACCES)
        return absent_or_error();
    if ((fd < 0 ? lstat(pending->marker, &status) : fstat(fd, &status)) != 0) {
        state = absent_or_error();
        goto close_marker;
    }
    if (!same_beat(pending, &status)) {
        pending->inode = status.st_ino;
        pending->beat = status.st_mtim;
        pending->beat_seen_ns = cfio_now_ns();
    }
    state = judge(pending, fd, silence_s);

    /* A server that finished meanwhile has removed the marker that we judged. */
    if (lstat(pending->marker, &status) != 0)
        state = absent_or_error();
    else if (!same_beat(pending, &status))
        state = CFIO_PENDING_ALIVE;
close_marker:
    if (fd >= 0)
        close(fd);
    return state;
}
