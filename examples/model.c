/*
 * A small model that knows nothing of the shim: Gray-Scott reaction and diffusion on a periodic
 * grid, in strips of rows. It appends both concentrations to a history file as it goes.
 */
// needs: netcdf
// sources: examples/history/*.c
#include "history/history.h"

#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define USAGE                                                                                      \
    "usage: model [--format classic|netcdf4|mpiio|pnetcdf|parallel] [--output FILE]\n"             \
    "             [--size ROWS] [--records N] [--steps BETWEEN_RECORDS]\n"

#define MAX_SIZE 16384
#define FEED     0.035F
#define KILL     0.060F

enum {
    U,
    V,
    FIELDS
};

static const struct history_format *format = &history_netcdf4;
static const char *output = "history.nc";
static int size = 768, records = 20, steps = 90;
static int rank, ranks, rows;
/* This rank's rows, between a halo row above and one below. */
static float *now[FIELDS], *next[FIELDS];
static double output_s;

#define IN_OUTPUT(call) (output_s -= MPI_Wtime(), (call), output_s += MPI_Wtime())

static bool parse_number(int *number, int minimum, int maximum)
{
    char *end;
    long value = strtol(optarg, &end, 10);

    *number = (int)value;
    return *optarg && !*end && value >= minimum && value <= maximum;
}

static bool parse_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'},
        {"size", required_argument, NULL, 'n'},   {"records", required_argument, NULL, 'r'},
        {"steps", required_argument, NULL, 's'},  {0},
    };
    bool valid = true;

    opterr = rank == 0;
    for (int option; valid && (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'f')
            format = history_find_format(optarg);
        else if (option == 'o')
            output = optarg;
        else if (option == 'n')
            valid = parse_number(&size, ranks, MAX_SIZE);
        else if (option == 'r')
            valid = parse_number(&records, 0, INT_MAX);
        else
            valid = option == 's' && parse_number(&steps, 0, INT_MAX);
        if (rank == 0 && option != '?' && !(valid && format))
            fprintf(stderr, "model: '%s' is out of range or not in this build\n", optarg);
        valid = valid && format;
    }
    return valid && optind == argc;
}

static void *allocate(size_t count, size_t item_bytes)
{
    void *memory = calloc(count, item_bytes);

    if (!memory) {
        perror("model");
        exit(EXIT_FAILURE);
    }
    return memory;
}

static int first_row(int of_rank)
{
    return (int)((long)size * of_rank / ranks);
}

static float *row_of(float *field, int row)
{
    return field + (size_t)row * size;
}

static void start(void)
{
    rows = first_row(rank + 1) - first_row(rank);
    for (int field = 0; field < FIELDS; field++) {
        now[field] = allocate((size_t)(rows + 2) * size, sizeof(float));
        next[field] = allocate((size_t)(rows + 2) * size, sizeof(float));
    }
    for (int row = 1; row <= rows; row++)
        for (int x = 0; x < size; x++) {
            int y = first_row(rank) + row;
            bool seed =
                sin(0.11 * x + 3 * sin(0.013 * y)) * sin(0.07 * y + 2 * sin(0.029 * x)) > 0.6;

            row_of(now[U], row)[x] = seed ? 0.5F : 1.0F;
            row_of(now[V], row)[x] = seed ? 0.25F : 0.01F;
        }
}

static void exchange_halo(float *field)
{
    int above = (rank + ranks - 1) % ranks;
    int below = (rank + 1) % ranks;

    MPI_Sendrecv(row_of(field, 1), size, MPI_FLOAT, above, 0, row_of(field, rows + 1), size,
                 MPI_FLOAT, below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(row_of(field, rows), size, MPI_FLOAT, below, 1, row_of(field, 0), size, MPI_FLOAT,
                 above, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static inline float laplacian(const float *row, int x)
{
    return row[x - size] + row[x + size] + row[x > 0 ? x - 1 : size - 1] +
           row[x < size - 1 ? x + 1 : 0] - 4 * row[x];
}

static void step(void)
{
    for (int field = 0; field < FIELDS; field++)
        exchange_halo(now[field]);
    for (int row = 1; row <= rows; row++) {
        const float *u = row_of(now[U], row);
        const float *v = row_of(now[V], row);

        for (int x = 0; x < size; x++) {
            float reaction = u[x] * v[x] * v[x];

            row_of(next[U], row)[x] = u[x] + 0.16F * laplacian(u, x) - reaction + FEED * (1 - u[x]);
            row_of(next[V], row)[x] =
                v[x] + 0.08F * laplacian(v, x) + reaction - (FEED + KILL) * v[x];
        }
    }
    for (int field = 0; field < FIELDS; field++) {
        float *old = now[field];

        now[field] = next[field];
        next[field] = old;
    }
}

/* Returns the whole field on rank 0. */
static const float *gather(const float *strip)
{
    static float *whole;
    static int *counts, *offsets;

    if (rank == 0 && !whole) {
        whole = allocate((size_t)size * size, sizeof *whole);
        counts = allocate(ranks, sizeof *counts);
        offsets = allocate(ranks, sizeof *offsets);
        for (int each = 0; each < ranks; each++) {
            offsets[each] = first_row(each) * size;
            counts[each] = first_row(each + 1) * size - offsets[each];
        }
    }
    MPI_Gatherv(strip, rows * size, MPI_FLOAT, whole, counts, offsets, MPI_FLOAT, 0,
                MPI_COMM_WORLD);
    return whole;
}

static void run(void)
{
    bool writes = format->collective || rank == 0;
    struct history history = {
        .path = output,
        .comm = MPI_COMM_WORLD,
        .fields = FIELDS,
        .names = (const char *const[]){"u", "v"},
        .size = {size, size},
        .start = {first_row(rank), 0},
        .count = {format->collective ? rows : size, size},
    };

    if (writes)
        IN_OUTPUT(format->create(&history));
    for (int record = 0; record < records; record++) {
        for (int i = 0; i < steps; i++)
            step();
        for (int field = 0; field < FIELDS; field++) {
            const float *tile = row_of(now[field], 1);

            if (!format->collective)
                tile = gather(tile);
            if (writes)
                IN_OUTPUT(format->put(&history, record, field, tile));
        }
        if (writes)
            IN_OUTPUT(format->sync(&history));
    }
    if (writes)
        IN_OUTPUT(format->close(&history));
}

int main(int argc, char **argv)
{
    double longest_output_s;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (!parse_options(argc, argv)) {
        if (rank == 0)
            fputs(USAGE, stderr);
        MPI_Finalize();
        return 2;
    }
    start();
    double begin_s = MPI_Wtime();

    run();
    MPI_Reduce(&output_s, &longest_output_s, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("model: %d rank%s, %d records, %.0f MiB of %s: %.2f s in all, %.1f ms in output\n",
               ranks, ranks == 1 ? "" : "s", records,
               4.0 * FIELDS * records * size * size / (1 << 20), format->name,
               MPI_Wtime() - begin_s, 1e3 * longest_output_s);
    MPI_Finalize();
    return 0;
}
