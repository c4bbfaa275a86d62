#include "tests/programs/scenario/dataset.h"

#include <limits.h>
#include <netcdf.h>
#include <netcdf_par.h>
#include <pnetcdf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct dataset_format formats[] = {
    {"classic", DATASET_NETCDF, DATASET_ROOT, NC_64BIT_OFFSET, 0, DATASET_BLOCKING},
    {"classic-each", DATASET_NETCDF, DATASET_EACH, NC_64BIT_OFFSET, 0, DATASET_BLOCKING},
    {"netcdf4", DATASET_NETCDF, DATASET_ROOT, NC_NETCDF4, 0, DATASET_BLOCKING},
    {"netcdf4-each", DATASET_NETCDF, DATASET_EACH, NC_NETCDF4, 0, DATASET_BLOCKING},
    {"deflated", DATASET_NETCDF, DATASET_ROOT, NC_NETCDF4, 2, DATASET_BLOCKING},
    {"parallel", DATASET_NETCDF, DATASET_TOGETHER, NC_NETCDF4, 0, DATASET_BLOCKING},
    {"mpiio", DATASET_MPIIO, DATASET_TOGETHER, 0, 0, DATASET_BLOCKING},
    {"pnetcdf", DATASET_PNETCDF, DATASET_TOGETHER, NC_64BIT_OFFSET, 0, DATASET_BLOCKING},
    {"pnetcdf-bput", DATASET_PNETCDF, DATASET_TOGETHER, NC_64BIT_OFFSET, 0, DATASET_BPUT},
    {"pnetcdf-varn", DATASET_PNETCDF, DATASET_TOGETHER, NC_64BIT_OFFSET, 0, DATASET_IPUT_VARN},
};

const struct dataset_format *dataset_format(const char *name)
{
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}

float *dataset_values(int record, int first_row, int rows)
{
    size_t count = (size_t)rows * DATASET_COLUMNS, first = (size_t)first_row * DATASET_COLUMNS;
    float *values = malloc((count + 1) * sizeof *values);

    if (!values)
        abort();
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(1 + ((first + i) * 2654435761U + (size_t)record * 97) % 1000003);
    return values;
}

static const char *describe(const struct dataset *dataset, int status)
{
    static _Thread_local char text[MPI_MAX_ERROR_STRING];
    int length;

    if (!status)
        return NULL;
    if (dataset->format->library != DATASET_MPIIO)
        return (dataset->format->library == DATASET_NETCDF ? nc_strerror : ncmpi_strerror)(status);
    MPI_Error_string(status, text, &length);
    return text;
}

static bool is_parallel(const struct dataset *dataset)
{
    return dataset->format->writers == DATASET_TOGETHER;
}

static MPI_Offset row_offset(const struct dataset *dataset, int record, int row)
{
    return ((MPI_Offset)record * dataset->rows + row) * DATASET_COLUMNS * (MPI_Offset)sizeof(float);
}

/* Deals the rows, and gives this rank's name for the file. */
static void divide(struct dataset *dataset, const char *path, char own_path[PATH_MAX])
{
    int rank, ranks;

    MPI_Comm_rank(dataset->comm, &rank);
    MPI_Comm_size(dataset->comm, &ranks);
    dataset->records = 0;
    dataset->first_row = 0;
    dataset->own_rows = dataset->format->writers == DATASET_ROOT && rank ? 0 : dataset->rows;
    if (is_parallel(dataset)) {
        dataset->first_row = dataset->rows * rank / ranks;
        dataset->own_rows = dataset->rows * (rank + 1) / ranks - dataset->first_row;
    }
    if (dataset->format->writers == DATASET_EACH)
        snprintf(own_path, PATH_MAX, "%d-%s", rank, path);
    else
        snprintf(own_path, PATH_MAX, "%s", path);
}

static int create_netcdf(struct dataset *dataset, const char *path)
{
    int mode = dataset->format->mode, deflate = dataset->format->deflate, axes[3];
    int *id = &dataset->id, *variable = &dataset->variable;
    int status = is_parallel(dataset) ? nc_create_par(path, mode, dataset->comm, MPI_INFO_NULL, id)
                                      : nc_create(path, mode, id);

    status = status ?: nc_def_dim(*id, "time", NC_UNLIMITED, &axes[0]);
    status = status ?: nc_def_dim(*id, "y", (size_t)dataset->rows, &axes[1]);
    status = status ?: nc_def_dim(*id, "x", DATASET_COLUMNS, &axes[2]);
    status = status ?: nc_def_var(*id, "field", NC_FLOAT, 3, axes, variable);
    if (deflate)
        status = status ?: nc_def_var_deflate(*id, *variable, 1, 1, deflate);
    return status ?: nc_enddef(*id);
}

static int append_netcdf(struct dataset *dataset, const char *path)
{
    size_t records = 0;
    int status = is_parallel(dataset)
                     ? nc_open_par(path, NC_WRITE, dataset->comm, MPI_INFO_NULL, &dataset->id)
                     : nc_open(path, NC_WRITE, &dataset->id);

    status = status ?: nc_inq_varid(dataset->id, "field", &dataset->variable);
    status = status ?: nc_inq_dimlen(dataset->id, 0, &records);
    dataset->records = (int)records;
    return status;
}

static int create_pnetcdf(struct dataset *dataset, const char *path)
{
    int *id = &dataset->id, axes[3];
    int status = ncmpi_create(dataset->comm, path, dataset->format->mode, MPI_INFO_NULL, id);

    status = status ?: ncmpi_def_dim(*id, "time", NC_UNLIMITED, &axes[0]);
    status = status ?: ncmpi_def_dim(*id, "y", dataset->rows, &axes[1]);
    status = status ?: ncmpi_def_dim(*id, "x", DATASET_COLUMNS, &axes[2]);
    status = status ?: ncmpi_def_var(*id, "field", NC_FLOAT, 3, axes, &dataset->variable);
    return status ?: ncmpi_enddef(*id);
}

static int append_pnetcdf(struct dataset *dataset, const char *path)
{
    MPI_Offset records = 0;
    int status = ncmpi_open(dataset->comm, path, NC_WRITE, MPI_INFO_NULL, &dataset->id);

    status = status ?: ncmpi_inq_varid(dataset->id, "field", &dataset->variable);
    status = status ?: ncmpi_inq_dimlen(dataset->id, 0, &records);
    dataset->records = (int)records;
    return status;
}

static int create_mpiio(struct dataset *dataset, const char *path)
{
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR;

    return MPI_File_open(dataset->comm, path, mode, MPI_INFO_NULL, &dataset->file)
               ?: MPI_File_set_size(dataset->file, 0);
}

static int append_mpiio(struct dataset *dataset, const char *path)
{
    MPI_Offset size = 0;
    int status = MPI_File_open(dataset->comm, path, MPI_MODE_RDWR, MPI_INFO_NULL, &dataset->file);

    status = status ?: MPI_File_get_size(dataset->file, &size);
    dataset->records = (int)(size / row_offset(dataset, 1, 0));
    return status ?: MPI_Barrier(dataset->comm);
}

typedef int open_fn(struct dataset *dataset, const char *path);

static const char *open_by(open_fn *open, struct dataset *dataset, const char *path)
{
    char own_path[PATH_MAX];

    divide(dataset, path, own_path);
    int status = dataset->own_rows ? open(dataset, own_path) : 0;

    if (!status && is_parallel(dataset) && dataset->format->library == DATASET_NETCDF)
        status = nc_var_par_access(dataset->id, dataset->variable, NC_COLLECTIVE);
    return describe(dataset, status);
}

const char *dataset_create(struct dataset *dataset, const char *path)
{
    static open_fn *const by_library[] = {create_netcdf, create_mpiio, create_pnetcdf};

    return open_by(by_library[dataset->format->library], dataset, path);
}

const char *dataset_append(struct dataset *dataset, const char *path)
{
    static open_fn *const by_library[] = {append_netcdf, append_mpiio, append_pnetcdf};

    return open_by(by_library[dataset->format->library], dataset, path);
}

static int put_pnetcdf(const struct dataset *dataset, MPI_Offset *start, MPI_Offset *count,
                       const float *values)
{
    int id = dataset->id, variable = dataset->variable, request, outcome = 0, status;

    if (dataset->format->put == DATASET_BLOCKING)
        return ncmpi_put_vara_float_all(id, variable, start, count, values);
    if (dataset->format->put == DATASET_IPUT_VARN) {
        MPI_Offset rest_start[] = {start[0], start[1] + 1, 0};
        MPI_Offset head_count[] = {1, 1, count[2]}, rest_count[] = {1, count[1] - 1, count[2]};

        status = ncmpi_iput_varn_float(id, variable, 2, (MPI_Offset *[]){start, rest_start},
                                       (MPI_Offset *[]){head_count, rest_count}, values, &request);
        return status ?: ncmpi_wait_all(id, 1, &request, &outcome) ?: outcome;
    }
    status = ncmpi_buffer_attach(id, row_offset(dataset, 1, 0));
    status = status ?: ncmpi_bput_vara_float(id, variable, start, count, values, &request);
    status = status ?: ncmpi_wait_all(id, 1, &request, &outcome) ?: outcome;
    return status ?: ncmpi_buffer_detach(id);
}

static int transfer(const struct dataset *dataset, int record, const float *from, float *to)
{
    size_t start[] = {(size_t)record, (size_t)dataset->first_row, 0};
    size_t count[] = {1, (size_t)dataset->own_rows, DATASET_COLUMNS};
    MPI_Offset wide_start[] = {record, dataset->first_row, 0};
    MPI_Offset wide_count[] = {1, dataset->own_rows, DATASET_COLUMNS};
    MPI_Offset at = row_offset(dataset, record, dataset->first_row);
    int id = dataset->id, variable = dataset->variable;
    int values = dataset->own_rows * DATASET_COLUMNS;

    if (!dataset->own_rows)
        return 0;
    if (dataset->format->library == DATASET_NETCDF)
        return from ? nc_put_vara_float(id, variable, start, count, from)
                    : nc_get_vara_float(id, variable, start, count, to);
    if (dataset->format->library == DATASET_PNETCDF)
        return from ? put_pnetcdf(dataset, wide_start, wide_count, from)
                    : ncmpi_get_vara_float_all(id, variable, wide_start, wide_count, to);
    return from ? MPI_File_write_at_all(dataset->file, at, from, values, MPI_FLOAT,
                                        MPI_STATUS_IGNORE)
                : MPI_File_read_at_all(dataset->file, at, to, values, MPI_FLOAT, MPI_STATUS_IGNORE);
}

const char *dataset_put(struct dataset *dataset, const float *own_rows)
{
    return describe(dataset, transfer(dataset, dataset->records++, own_rows, NULL));
}

const char *dataset_get(struct dataset *dataset, float *own_rows)
{
    return describe(dataset, transfer(dataset, dataset->records - 1, NULL, own_rows));
}

const char *dataset_sync(struct dataset *dataset)
{
    if (dataset->format->library == DATASET_MPIIO)
        return describe(dataset, MPI_File_sync(dataset->file));
    int (*sync)(int) = dataset->format->library == DATASET_NETCDF ? nc_sync : ncmpi_sync;

    return describe(dataset, dataset->own_rows ? sync(dataset->id) : 0);
}

const char *dataset_close(struct dataset *dataset)
{
    if (dataset->format->library == DATASET_MPIIO)
        return describe(dataset, MPI_File_close(&dataset->file));
    int (*close)(int) = dataset->format->library == DATASET_NETCDF ? nc_close : ncmpi_close;

    return describe(dataset, dataset->own_rows ? close(dataset->id) : 0);
}

const char *dataset_redefine(struct dataset *dataset)
{
    int id = dataset->id, variable, answer = 42;

    if (!dataset->own_rows)
        return NULL;
    int outside = nc_enddef(id);
    int status = nc_redef(id);
    int inside = nc_redef(id);

    if (dataset->format->mode != NC_NETCDF4 &&
        (outside != NC_ENOTINDEFINE || inside != NC_EINDEFINE))
        return "a wrong change of mode did not get its own code";
    status = status ?: nc_def_var(id, "answer", NC_INT, 0, NULL, &variable);
    status = status ?: nc_enddef(id);
    return describe(dataset, status ?: nc_put_var_int(id, variable, &answer));
}
