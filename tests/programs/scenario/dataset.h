/*
 * One record variable, written in any of the formats and manners that models use. The contents
 * depend only on the format, the rows and the number of records. Every rank makes every call.
 */
#pragma once

#include <mpi.h>
#include <stdbool.h>

#define DATASET_COLUMNS 512

enum dataset_library {
    DATASET_NETCDF,
    DATASET_MPIIO,
    DATASET_PNETCDF,
};

enum dataset_writers {
    DATASET_ROOT,     /* the first rank writes everything */
    DATASET_EACH,     /* each rank writes everything, to RANK-NAME */
    DATASET_TOGETHER, /* each rank writes its rows */
};

enum dataset_put {
    DATASET_BLOCKING,
    DATASET_BPUT,
    DATASET_IPUT_VARN,
};

struct dataset_format {
    const char *name;
    enum dataset_library library;
    enum dataset_writers writers;
    int mode;
    int deflate;
    enum dataset_put put;
};

struct dataset {
    /* Set by the caller. */
    const struct dataset_format *format;
    MPI_Comm comm;
    int rows;

    int first_row, own_rows; /* none for a rank that does not write */
    int records;
    int id, variable;
    MPI_File file;
};

/* Null for an unknown name. */
const struct dataset_format *dataset_format(const char *name);

/* These return null, or the library's message. */
const char *dataset_create(struct dataset *dataset, const char *path);
const char *dataset_append(struct dataset *dataset, const char *path);
const char *dataset_put(struct dataset *dataset, const float *own_rows);
const char *dataset_sync(struct dataset *dataset);
const char *dataset_close(struct dataset *dataset);

/* Adds a variable to a NetCDF dataset that has data, and checks the codes of wrong mode changes. */
const char *dataset_redefine(struct dataset *dataset);

/* Reads this rank's rows of the last record. */
const char *dataset_get(struct dataset *dataset, float *own_rows);

/* The values of some rows of a record, in memory to free. */
float *dataset_values(int record, int first_row, int rows);
