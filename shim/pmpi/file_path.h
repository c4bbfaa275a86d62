/*
 * Which file an MPI-IO file name means. ROMIO takes what precedes a colon for a file system, as in
 * "ufs:out.dat"; OMPIO takes it for part of the path; and Open MPI chooses between them at run
 * time.
 */
#pragma once

#include "common/base.h"

#define CFIO_PATH_READINGS 2

struct cfio_inodes {
    int count;
    uint64_t numbers[CFIO_PATH_READINGS];
};

/* Gives the paths that `name` may mean, and returns how many. They point into `name`. */
int cfio_path_readings(const char *name, const char *paths[CFIO_PATH_READINGS]);

/* The path of the file that the library has just opened, or null if that is not certain. */
const char *cfio_path_opened(const char *name);

/* Takes cfio_ledger_hold on each file that `name` may mean, and gives it back. */
struct cfio_inodes cfio_path_hold(const char *name);
void cfio_path_release(const struct cfio_inodes *held);
