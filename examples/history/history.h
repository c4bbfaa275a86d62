/* A history file of two-dimensional float fields, written in one of five ways. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

struct history {
    const char *path;
    MPI_Comm comm; /* the ranks that write it */
    int fields;
    const char *const *names;
    int size[2];  /* of a whole field: rows, columns */
    int start[2]; /* of this rank's tile */
    int count[2];
    int id;        /* the open dataset, */
    MPI_File file; /* or the open file */
};

/* Each of these ends the job if the library returns an error. */
struct history_format {
    const char *name;
    bool collective; /* else one rank writes whole fields */
    void (*create)(struct history *history);
    void (*put)(struct history *history, int record, int field, const void *tile);
    void (*sync)(struct history *history);
    void (*close)(struct history *history);
};

extern const struct history_format history_classic, history_netcdf4, history_mpiio;
/* These exist only if the libraries do. */
extern const struct history_format history_parallel, history_pnetcdf;

/* Null if there is no such format in this build. */
const struct history_format *history_find_format(const char *name);

_Noreturn void history_fail(const struct history *history, const char *cause);

/* Creates a dataset with nc_create's mode and, unless it is 0, that level of compression. */
void history_netcdf_create(struct history *history, int mode, int deflate_level);

void history_netcdf_check(const struct history *history, int status);
void history_pnetcdf_check(const struct history *history, int status);
void history_mpiio_check(const struct history *history, int status);
