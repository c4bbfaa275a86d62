#include "tests/programs/mpiio/harness.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int rank, ranks;

static unsigned short random_state[3];
static long seed;

/* Kept in memory until the end, since creating a file would wait for the commits before it. */
static FILE *observations;
static char *observed;
static size_t observed_bytes;

void give_up(const char *file, int line, const char *text)
{
    fprintf(stderr, "rank %d, seed %ld, %s:%d: failed: %s\n", rank, seed, file, line, text);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

void observe(const char *format, ...)
{
    va_list arguments;

    if (!observations)
        EXPECT(observations = open_memstream(&observed, &observed_bytes));
    va_start(arguments, format);
    vfprintf(observations, format, arguments);
    va_end(arguments);
    fputc('\n', observations);
}

static void save_observations(void)
{
    char path[32];

    if (!observations)
        return;
    OK(fclose(observations));
    snprintf(path, sizeof path, "observed.%d", rank);
    FILE *file = fopen(path, "w");

    EXPECT(file && fputs(observed, file) >= 0 && fclose(file) == 0);
}

int run_cases(int argc, char **argv, const struct test_case *cases, size_t count, int thread_level)
{
    int provided;

    MPI_Init_thread(&argc, &argv, thread_level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    EXPECT(provided >= thread_level && argc > 1);
    for (int i = 1; i < argc; i++) {
        size_t found = 0;

        if (isdigit((unsigned char)argv[i][0])) {
            seed = strtol(argv[i], NULL, 10);
            memcpy(random_state, (unsigned short[]){7, (unsigned short)seed, 11}, 6);
            continue;
        }
        while (found < count && strcmp(cases[found].name, argv[i]) != 0)
            found++;
        EXPECT(found < count);
        cases[found].run();
    }
    save_observations();
    return MPI_Finalize();
}

int between(int low, int high)
{
    return low + (int)(nrand48(random_state) % (high - low + 1));
}

void *allocate(size_t bytes)
{
    void *memory = calloc(bytes + 1, 1);

    EXPECT(memory);
    return memory;
}

void *make_noise(size_t bytes, unsigned salt)
{
    unsigned char *noise = allocate(bytes);

    for (size_t i = 0; i < bytes; i++) {
        salt = salt * 1664525 + 1013904223;
        noise[i] = (unsigned char)(salt >> 24);
    }
    return noise;
}

MPI_File open_file(MPI_Comm comm, const char *path, int amode)
{
    MPI_File file;

    OK(MPI_File_open(comm, path, amode, MPI_INFO_NULL, &file));
    return file;
}

MPI_Info make_info(const char *key, const char *value)
{
    MPI_Info info;

    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}
