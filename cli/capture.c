#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int cfio_capture(const char *const *words, char **output)
{
    posix_spawn_file_actions_t actions;
    int ends[2], status = -1;
    size_t bytes = 0;
    pid_t child;

    if (pipe2(ends, O_CLOEXEC) != 0 || (errno = posix_spawn_file_actions_init(&actions)) ||
        (errno = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO)) ||
        (errno = posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO)) ||
        (errno = posix_spawnp(&child, words[0], &actions, NULL, (char **)words, environ)))
        cfio_fatal("cannot run %s: %m", words[0]);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    FILE *in = fdopen(ends[0], "r");
    *output = NULL;
    ssize_t length = in ? getdelim(output, &bytes, '\0', in) : -1;
    if (!*output)
        cfio_fatal("cannot read from %s: %m", words[0]);
    if (length < 0)
        **output = '\0';
    fclose(in);
    waitpid(child, &status, 0);
    return status;
}
