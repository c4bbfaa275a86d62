/* What the parallel I/O test programs share. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern int rank, ranks;

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Ends the job unless the condition holds, or the call returns zero. */
#define EXPECT(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
#define OK(call)          EXPECT((call) == 0)
_Noreturn void give_up(const char *file, int line, const char *text);

/* Adds a line to this rank's file of observations, which a test compares between two runs. */
void observe(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define OBSERVE(call) observe("%s: %lld", #call, (long long)(call))

struct test_case {
    const char *name;
    void (*run)(void);
};

/* A main function: runs the cases that the arguments name, and takes numbers for the seed. */
int run_cases(int argc, char **argv, const struct test_case *cases, size_t count, int thread_level);

/* A random number from low to high. The sequence is the same on every rank. */
int between(int low, int high);

/* Memory that is zeroed, or full of bytes that depend on `salt` and do not repeat soon. */
void *allocate(size_t bytes);
void *make_noise(size_t bytes, unsigned salt);

MPI_File open_file(MPI_Comm comm, const char *path, int amode);
MPI_Info make_info(const char *key, const char *value);
