#include "common/log.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int log_rank = -1;
static int log_verbosity = CFIO_LOG_NOTE;

void cfio_log_configure(int rank, int verbosity)
{
    log_rank = rank;
    log_verbosity = verbosity;
}

__attribute__((format(printf, 2, 0))) static void print_line(enum cfio_log_level level,
                                                             const char *format, va_list arguments)
{
    char line[PATH_MAX + 1024];
    int saved_errno = errno;
    /* Notes speak for the whole job. */
    int length = log_rank < 0 || level == CFIO_LOG_NOTE
                     ? snprintf(line, sizeof line, "cfioshim: ")
                     : snprintf(line, sizeof line, "cfioshim: rank %d: ", log_rank);

    errno = saved_errno; /* for %m */
    vsnprintf(line + length, sizeof line - (size_t)length, format, arguments);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == '\x7f')
            line[length] = '?';
    line[length++] = '\n';
    while (write(STDERR_FILENO, line, (size_t)length) < 0 && errno == EINTR)
        continue;
    errno = saved_errno;
}

void cfio_log(enum cfio_log_level level, const char *format, ...)
{
    va_list arguments;

    if ((int)level > log_verbosity)
        return;
    va_start(arguments, format);
    print_line(level, format, arguments);
    va_end(arguments);
}

void cfio_fatal(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(CFIO_LOG_ERROR, format, arguments);
    va_end(arguments);
    cfio_exit_now(EXIT_FAILURE);
}

void cfio_exit_now(int status)
{
    for (;;)
        syscall(SYS_exit_group, status);
}
