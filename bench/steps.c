/*
 * Usage: steps WRITER [NAME=NUMBER...]
 * Computes and writes fields by turns. Prints each step's time in output calls, from create to
 * close, on the slowest rank.
 */
// needs: netcdf
// sources: bench/output/*.c examples/history/*.c
#include "output/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME_BYTES 16
#define MAX_FIELDS 8192

/* Where a step's record goes. */
enum {
    NEW_FILE,
    OPEN_FILE,
    REOPENED_FILE
};

struct output {
    struct history history;
    char path[64];
};

static int steps = 8, compute_ms, spin = 1, fields = 16, rows = 1024, columns = 1024;
static int append = NEW_FILE, value_bytes = sizeof(float), file_per_rank, files = 1, pio;

static const struct {
    const char *name;
    int *value;
} options[] = {
    {"steps=", &steps},
    {"compute_ms=", &compute_ms},
    {"spin=", &spin},
    {"fields=", &fields},
    {"rows=", &rows},
    {"columns=", &columns},
    {"append=", &append},
    {"value_bytes=", &value_bytes},
    {"file_per_rank=", &file_per_rank},
    {"files=", &files},
    {"pio=", &pio},
};

static _Noreturn void refuse(const char *what, const char *cause)
{
    history_fail(&(struct history){.path = what}, cause);
}

static void set_option(const char *argument)
{
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        if (strncmp(argument, options[i].name, strlen(options[i].name)) == 0) {
            *options[i].value = (int)strtol(argument + strlen(options[i].name), NULL, 10);
            return;
        }
    refuse(argument, "no such option");
}

void *bench_allocate(size_t bytes)
{
    void *memory = malloc(bytes);

    if (!memory)
        refuse("steps", "out of memory");
    return memset(memory, 1, bytes);
}

/* Each rank has a tile of rows x columns, in a grid of ranks that is as square as it can be. */
static struct history describe(MPI_Comm comm)
{
    int rank, ranks, grid[2] = {0, 0};
    static char texts[MAX_FIELDS][NAME_BYTES];
    static const char *names[MAX_FIELDS];

    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    MPI_Dims_create(ranks, 2, grid);
    for (int field = 0; field < fields; field++) {
        snprintf(texts[field], NAME_BYTES, "f%d", field);
        names[field] = texts[field];
    }
    return (struct history){
        .comm = comm,
        .fields = fields,
        .names = names,
        .size = {grid[0] * rows, grid[1] * columns},
        .start = {rank / grid[1] * rows, rank % grid[1] * columns},
        .count = {rows, columns},
    };
}

/* Smooth, with noise in the low bits, so that it compresses about as a real field does. */
static char *make_values(size_t count)
{
    char *values = bench_allocate(count * sizeof(double));

    for (size_t i = 0; i < count; i++) {
        double value = 280 + 0.01 * fabs((double)(i % 4099) - 2000) +
                       (double)(i * 2654435761U >> 20 & 255) / 4096;

        if (value_bytes == sizeof(double))
            ((double *)values)[i] = value;
        else
            ((float *)values)[i] = (float)value;
    }
    return values;
}

static void compute(int duration_ms)
{
    double end_s = MPI_Wtime() + duration_ms / 1e3;

    if (!spin)
        usleep(duration_ms * 1000);
    while (MPI_Wtime() < end_s)
        continue;
}

static size_t field_values(void)
{
    return (size_t)(rows + 2 * HALO) * (columns + 2 * HALO);
}

/* All of a step's files are open at once. */
static void write_step(const struct history_format *writer, struct output *outputs, int step,
                       const char *values)
{
    for (int file = 0; file < files && (step == 0 || append != OPEN_FILE); file++)
        writer->create(&outputs[file].history);
    for (int file = 0; file < files; file++)
        for (int field = 0; field < fields; field++)
            writer->put(&outputs[file].history, append ? step : 0, field,
                        values + field_values() * value_bytes * field);
    for (int file = 0; file < files; file++)
        (step == steps - 1 || append != OPEN_FILE ? writer->close
                                                  : writer->sync)(&outputs[file].history);
}

static void run(const struct history_format *writer, MPI_Comm comm)
{
    struct history history = describe(file_per_rank ? MPI_COMM_SELF : comm);
    struct output *outputs = bench_allocate(files * sizeof *outputs);
    char *values = make_values(field_values() * fields);
    int rank;

    MPI_Comm_rank(comm, &rank);
    for (int file = 0; file < files; file++) {
        history.path = outputs[file].path;
        outputs[file].history = history;
    }
    for (int step = 0; step < steps; step++) {
        for (int file = 0; file < files; file++)
            snprintf(outputs[file].path, sizeof outputs->path, "out.%d.%d.%d.nc", append ? 0 : step,
                     file_per_rank ? rank : 0, file);
        compute(step == 0 && compute_ms > 0 ? 1000 : compute_ms);
        MPI_Barrier(comm);
        double spent_s = -MPI_Wtime();

        write_step(writer, outputs, step, values);
        spent_s += MPI_Wtime();
        MPI_Allreduce(MPI_IN_PLACE, &spent_s, 1, MPI_DOUBLE, MPI_MAX, comm);
        if (rank == 0)
            printf("step %.4f\n", spent_s * 1e3);
    }
    free(values);
    free(outputs);
}

int main(int argc, char **argv)
{
    MPI_Comm comm = MPI_COMM_WORLD;

    MPI_Init(&argc, &argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc < 2 || !bench_find_writer(argv[1]))
        refuse("steps", "the first argument must name a writer of this build");
    for (int i = 2; i < argc; i++)
        set_option(argv[i]);
    if (fields > MAX_FIELDS)
        refuse("fields", "too many");

    const struct history_format *writer =
        pio ? bench_pio_start(argv[1], &comm) : bench_find_writer(argv[1]);

    if (writer)
        run(writer, comm);
    if (writer && pio)
        bench_pio_stop();
    MPI_Finalize();
    return 0;
}
