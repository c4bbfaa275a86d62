#include "common/path.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define DESCRIPTOR_LINKS "/proc/self/fd/"

ssize_t cfio_path_of_descriptor(int fd, char path[PATH_MAX])
{
    char link[sizeof DESCRIPTOR_LINKS + 10] = "";
    char *start = link + sizeof link - 1;
    unsigned rest = (unsigned)fd;

    /* A signal handler may not call snprintf. */
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    start -= sizeof DESCRIPTOR_LINKS - 1;
    memcpy(start, DESCRIPTOR_LINKS, sizeof DESCRIPTOR_LINKS - 1);
    ssize_t length = readlink(start, path, PATH_MAX - 1);

    if (length < 0)
        return -errno;
    path[length] = '\0';
    return length;
}
