/*
 * Steps on datasets, which all ranks take. The open ones form a stack, and steps use its top.
 *
 *     format=NAME        for datasets opened from now on; see dataset.c
 *     rows=COUNT         of a record, for those and for the top one, which must be MPI-IO
 *     create=PATH, append=PATH, put, sync, redefine, close
 *     output=PATH        create, put and close
 *     outputs=STEM,COUNT, puts=COUNT    that many, without a barrier between them
 *     get                checks the last record
 *     put-until-error    prints the error, and closes
 *     close-with-error   prints the error that the close must return
 *     delete=PATH        MPI_File_delete, for one rank
 */
#include "tests/programs/scenario/dataset.h"
#include "tests/programs/scenario/steps.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ROWS 60

static const struct dataset_format *format;
static struct dataset stack[16];
static int depth, rows = ROWS;

static struct dataset *push(void)
{
    stack[depth] = (struct dataset){.format = format, .comm = MPI_COMM_WORLD, .rows = rows};
    return &stack[depth++];
}

static struct dataset *top(void)
{
    return &stack[depth - 1];
}

static const char *put_record(struct dataset *dataset)
{
    float *values = dataset_values(dataset->records, dataset->first_row, dataset->own_rows);
    const char *error = dataset_put(dataset, values);

    free(values);
    return error;
}

static const char *write_whole(struct dataset *dataset, const char *path)
{
    return dataset_create(dataset, path) ?: put_record(dataset) ?: dataset_close(dataset);
}

const char *write_alone(const char *name, const char *path)
{
    struct dataset dataset = {.format = dataset_format(name), .comm = MPI_COMM_SELF, .rows = ROWS};

    return write_whole(&dataset, path);
}

STEP(choose_format)
{
    format = dataset_format(first);
    return format ? NULL : "no such format";
}

STEP(choose_rows)
{
    rows = (int)strtol(first, NULL, 10);
    if (depth)
        top()->rows = top()->own_rows = rows;
    return NULL;
}

STEP(create)
{
    return dataset_create(push(), first);
}

STEP(append)
{
    return dataset_append(push(), first);
}

STEP(put)
{
    return put_record(top());
}

STEP(put_many)
{
    const char *error = NULL;

    for (long left = strtol(first, NULL, 10); left > 0 && !error; left--)
        error = put_record(top());
    return error;
}

STEP(sync_top)
{
    return dataset_sync(top());
}

STEP(redefine)
{
    return dataset_redefine(top());
}

STEP(close_top)
{
    return dataset_close(&stack[--depth]);
}

STEP(output)
{
    const char *error = write_whole(push(), first);

    depth--;
    return error;
}

STEP(output_many)
{
    const char *error = NULL;
    char path[PATH_MAX];

    for (long left = strtol(second, NULL, 10); left > 0 && !error; left--) {
        snprintf(path, sizeof path, "%s.%ld.nc", first, left);
        error = output(path, "");
    }
    return error;
}

STEP(get)
{
    struct dataset *dataset = top();
    size_t bytes = (size_t)dataset->own_rows * DATASET_COLUMNS * sizeof(float);
    float *expected = dataset_values(dataset->records - 1, dataset->first_row, dataset->own_rows);
    float *actual = calloc(1, bytes + 1);
    const char *error = actual ? dataset_get(dataset, actual) : "out of memory";

    if (!error && memcmp(actual, expected, bytes) != 0)
        error = "wrong values";
    free(actual);
    free(expected);
    return error;
}

static bool anyone_failed(const char *error)
{
    int failed = error != NULL;

    if (error)
        say("error:", error);
    MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    return failed;
}

STEP(put_until_error)
{
    for (int tries = 0; tries < 1000; tries++) {
        top()->records = 0;
        if (anyone_failed(put_record(top()))) {
            close_top(first, second);
            return NULL;
        }
        usleep(10000);
    }
    return "no put failed";
}

STEP(close_with_error)
{
    return anyone_failed(close_top(first, second)) ? NULL : "the close succeeded";
}

STEP(delete_file)
{
    return MPI_File_delete(first, MPI_INFO_NULL) ? "MPI_File_delete failed" : NULL;
}

const struct step dataset_steps[] = {
    {"format", choose_format},
    {"rows", choose_rows},
    {"puts", put_many},
    {"outputs", output_many},
    {"create", create},
    {"append", append},
    {"put", put},
    {"sync", sync_top},
    {"redefine", redefine},
    {"close", close_top},
    {"output", output},
    {"get", get},
    {"put-until-error", put_until_error},
    {"close-with-error", close_with_error},
    {"delete", delete_file},
    {0},
};
