#include "common/io_watch.h"

#include <errno.h>
#include <unistd.h>

static CFIO_THREAD_LOCAL bool watching;
static CFIO_THREAD_LOCAL int first_error;

void cfio_io_watch_begin(void)
{
    watching = true;
    first_error = 0;
}

int cfio_io_watch_end(int status)
{
    watching = false;
    return first_error ?: status;
}

bool cfio_io_watch_report(int fd)
{
    /* The library retries the first two, and the third loses no data. */
    if (!watching || fd <= STDERR_FILENO || errno == EINTR || errno == EAGAIN || errno == EBADF)
        return false;
    first_error = first_error ?: errno;
    return true;
}
