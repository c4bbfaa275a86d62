#include "common/marker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

int cfio_marker_path(const char *path, char marker[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    int directory_bytes = (int)(name - path);
    int length = snprintf(marker, PATH_MAX, "%.*s.%s.cfio-pending", directory_bytes, path, name);

    return length >= PATH_MAX || length - directory_bytes > NAME_MAX ? -ENAMETOOLONG : 0;
}

int cfio_marker_create(const char *marker)
{
    int fd = open(marker, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);

    return fd < 0 ? -errno : fd;
}

void cfio_marker_sign(int fd)
{
    char host[HOST_NAME_MAX + 1] = "";

    /* The name alone keeps the promise: without locks or a free block, the heartbeat remains. */
    flock(fd, LOCK_EX | LOCK_NB);
    gethostname(host, sizeof host - 1);
    dprintf(fd, "%s %d\n", host, (int)getpid());
}
