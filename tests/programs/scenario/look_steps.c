/*
 * Steps that look at a file, each by another route: STEP=PATH[,FINAL]. After MPI_Finalize the file
 * FINAL (or PATH) must be just what the step saw.
 *
 *     stat, read, fread, mpi-read                 in this process
 *     system, popen, fork, vfork, spawn           in a child, which copies it to PATH.copy
 *     keep-open, read-kept, close-kept            through a descriptor that was opened earlier
 *     print-size                                  only prints it
 */
#include "tests/programs/scenario/steps.h"

#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_BYTES (1 << 20)

struct look {
    struct look *next;
    char *path;
    ssize_t size;
    bool has_contents;
    char contents[MOST_BYTES];
};

static struct look *looks;
static int kept = -1;

static struct look *new_look(const char *path, const char *final, bool has_contents)
{
    struct look *look = calloc(1, sizeof *look);

    if (!look || !(look->path = strdup(*final ? final : path)))
        abort();
    look->has_contents = has_contents;
    look->next = looks;
    looks = look;
    return look;
}

static const char *read_path(const char *path, char *contents, ssize_t *size)
{
    int fd = open(path, O_RDONLY);

    *size = fd < 0 ? -1 : read(fd, contents, MOST_BYTES);
    return failed_if(*size < 0 || close(fd) != 0);
}

const char *check_looks(void)
{
    static char contents[MOST_BYTES], message[PATH_MAX + 100];
    ssize_t size;

    for (const struct look *look = looks; look; look = look->next) {
        const char *error = read_path(look->path, contents, &size);

        if (error || size <= 0 || size != look->size ||
            (look->has_contents && memcmp(contents, look->contents, (size_t)size) != 0)) {
            snprintf(message, sizeof message, "%s has %zd bytes, not the %zd that were seen",
                     look->path, size, look->size);
            return message;
        }
    }
    return NULL;
}

STEP(by_stat)
{
    struct stat status;

    if (stat(first, &status) != 0)
        return strerror(errno);
    new_look(first, second, false)->size = status.st_size;
    return NULL;
}

STEP(print_size)
{
    struct stat status;

    return failed_if(stat(first, &status) != 0 ||
                     dprintf(STDOUT_FILENO, "size %s %jd\n", first, (intmax_t)status.st_size) < 0);
}

STEP(by_read)
{
    struct look *look = new_look(first, second, true);

    return read_path(first, look->contents, &look->size);
}

static const char *read_stream(FILE *stream, int (*finish)(FILE *), struct look *look)
{
    if (!stream)
        return strerror(errno);
    look->size = (ssize_t)fread(look->contents, 1, MOST_BYTES, stream);
    return failed_if(finish(stream) != 0);
}

STEP(by_fread)
{
    return read_stream(fopen(first, "rb"), fclose, new_look(first, second, true));
}

STEP(by_mpi)
{
    struct look *look = new_look(first, second, true);
    MPI_Offset size = 0;
    MPI_File file;
    int status = MPI_File_open(MPI_COMM_SELF, first, MPI_MODE_RDONLY, MPI_INFO_NULL, &file);

    status = status ?: MPI_File_get_size(file, &size);
    status = status ?: MPI_File_read(file, look->contents, (int)size, MPI_BYTE, MPI_STATUS_IGNORE);
    look->size = size;
    return status || MPI_File_close(&file) ? "MPI-IO failed" : NULL;
}

/* Children get the path by this variable. */
#define COPY_COMMAND "cp \"$LOOK\" \"$LOOK.copy\""

static char *const copy_words[] = {"sh", "-c", COPY_COMMAND, NULL};

static int wait_for(pid_t child)
{
    int status;

    return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}

static int copy_by_system(void)
{
    return system(COPY_COMMAND); // NOLINT(cert-env33-c): the call under test
}

static int copy_by_popen(void)
{
    FILE *child = popen(COPY_COMMAND, "r"); // NOLINT(cert-env33-c): the call under test

    return child ? pclose(child) : -1;
}

static int copy_by_fork(void)
{
    pid_t child = fork();

    if (child == 0) {
        execlp("sh", "sh", "-c", COPY_COMMAND, NULL);
        _exit(127);
    }
    return wait_for(child);
}

static int copy_by_vfork(void)
{
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): under test

    if (child == 0) {
        execvp("sh", copy_words);
        _exit(127);
    }
    return wait_for(child);
}

static int copy_by_spawn(void)
{
    pid_t child;

    return posix_spawnp(&child, "sh", NULL, NULL, copy_words, environ) ?: wait_for(child);
}

static const char *by_child(int (*copy)(void), const char *path, const char *final)
{
    struct look *look = new_look(path, final, true);
    char copy_path[PATH_MAX];

    snprintf(copy_path, sizeof copy_path, "%s.copy", path);
    if (setenv("LOOK", path, 1) != 0 || copy() != 0)
        return "the child failed";
    return read_path(copy_path, look->contents, &look->size);
}

#define BY_CHILD(route)                                                                            \
    STEP(by_##route)                                                                               \
    {                                                                                              \
        return by_child(copy_by_##route, first, second);                                           \
    }

BY_CHILD(system)
BY_CHILD(popen)
BY_CHILD(fork)
BY_CHILD(vfork)
BY_CHILD(spawn)

/* Keeps only a duplicate, which must count as much as the original. */
STEP(keep_open)
{
    int fd = open(first, O_RDONLY);

    kept = fd < 0 ? -1 : dup(fd);
    return failed_if(kept < 0 || close(fd) != 0);
}

STEP(read_kept)
{
    struct look *look = new_look(first, second, true);

    look->size = pread(kept, look->contents, MOST_BYTES, 0);
    return failed_if(look->size < 0);
}

STEP(close_kept)
{
    return failed_if(close(kept) != 0);
}

const struct step look_steps[] = {
    {"stat", by_stat},          {"print-size", print_size},
    {"read", by_read},          {"fread", by_fread},
    {"mpi-read", by_mpi},       {"system", by_system},
    {"popen", by_popen},        {"fork", by_fork},
    {"vfork", by_vfork},        {"spawn", by_spawn},
    {"keep-open", keep_open},   {"read-kept", read_kept},
    {"close-kept", close_kept}, {0},
};
