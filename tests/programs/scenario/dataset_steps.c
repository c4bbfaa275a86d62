/*
 * Steps on datasets, which all ranks take. The open ones form a stack, and steps use its top.
 *
 *     format=NAME        for datasets opened from now on; see dataset.c
 *     create=PATH, append=PATH, put, sync, redefine, close
 *     output=PATH        create, put and close
 *     get                checks the last record
 *     put-until-error    prints the error, and closes
 *     close-with-error   prints the error that the close must return
 *     delete=PATH        MPI_File_delete, for one rank
 */
#include "tests/programs/scenario/dataset.h"
#include "tests/programs/scenario/steps.h"

#include <stdlib.h>
#include <unistd.h>

#define ROWS 60

static const struct dataset_format *format;
static struct dataset stack[16];
static int depth;

static struct dataset *push(void)
{
    stack[depth] = (struct dataset){.format = format, .comm = MPI_COMM_WORLD, .rows = ROWS};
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
