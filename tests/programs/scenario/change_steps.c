/*
 * Steps that change files through libc.
 *
 *     touch=PATH         creates an empty file
 *     rewrite=PATH       replaces its text through stdio, as for a restart pointer
 *     open-rw=PATH       opens it as gfortran would; write-rw then writes to it and closes it
 *     rename=A,B  link=A,B  symlink=A,B  unlink=PATH  truncate=PATH  chmod=PATH  utime=PATH
 *     mkdir=PATH  chdir=PATH  unsetenv=NAME
 *     remove-tree=PATH   lists a directory, and then deletes what was listed and the directory
 *     communicator       makes, uses and frees one, for which MPI makes files of its own
 */
#include "tests/programs/scenario/steps.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

static int read_write = -1;

#define CALL(name, call)                                                                           \
    STEP(name)                                                                                     \
    {                                                                                              \
        return failed_if((call) < 0);                                                              \
    }

CALL(touch, close(open(first, O_WRONLY | O_CREAT, 0644)))
CALL(open_rw, read_write = open(first, O_RDWR | O_CREAT, 0644))
CALL(write_rw, write(read_write, "new\n", 4) == 4 ? close(read_write) : -1)
CALL(rename_file, rename(first, second))
CALL(link_file, link(first, second))
CALL(symlink_file, symlink(first, second))
CALL(unlink_file, unlink(first))
CALL(truncate_file, truncate(first, 0))
CALL(chmod_file, chmod(first, 0444))
CALL(utime_file, utime(first, &(struct utimbuf){1000000, 1000000}))
CALL(make_directory, mkdir(first, 0755))
CALL(change_directory, chdir(first))
CALL(unset_variable, unsetenv(first))

STEP(rewrite)
{
    FILE *file = fopen(first, "w");

    if (!file)
        return strerror(errno);
    fputs("new\n", file);
    return failed_if(fclose(file) != 0);
}

STEP(remove_tree)
{
    char names[8][NAME_MAX + 1];
    const struct dirent *entry;
    DIR *directory = opendir(first);
    int count = 0, failed = 0;

    if (!directory)
        return strerror(errno);
    while (count < 8 && (entry = readdir(directory)))
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            snprintf(names[count++], sizeof names[0], "%s", entry->d_name);
    while (count && !failed)
        failed = unlinkat(dirfd(directory), names[--count], 0);
    return failed_if(closedir(directory) || failed || rmdir(first));
}

STEP(communicator)
{
    MPI_Comm comm;
    MPI_Win window;
    int value = 0, *memory;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    for (int i = 0; i < 20; i++)
        MPI_Bcast(&value, 1, MPI_INT, 0, comm);
    MPI_Win_allocate_shared(4096, 1, MPI_INFO_NULL, comm, &memory, &window);
    MPI_Win_free(&window);
    MPI_Comm_free(&comm);
    return NULL;
}

const struct step change_steps[] = {
    {"touch", touch},
    {"rewrite", rewrite},
    {"open-rw", open_rw},
    {"write-rw", write_rw},
    {"rename", rename_file},
    {"link", link_file},
    {"symlink", symlink_file},
    {"unlink", unlink_file},
    {"truncate", truncate_file},
    {"chmod", chmod_file},
    {"utime", utime_file},
    {"mkdir", make_directory},
    {"chdir", change_directory},
    {"unsetenv", unset_variable},
    {"remove-tree", remove_tree},
    {"communicator", communicator},
    {0},
};
