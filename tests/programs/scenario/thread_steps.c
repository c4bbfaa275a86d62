/*
 * Steps in which several threads write datasets, read them back, make marker files and start
 * children, all at once: threads=FORMAT with POSIX threads, and openmp=FORMAT.
 */
#include "tests/programs/scenario/steps.h"

#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 4
#define ROUNDS  5

struct worker {
    const char *format;
    int index;
    const char *error;
};

/* NetCDF is not thread-safe, and collective calls on MPI_COMM_SELF must not overlap either. */
static const char *write_in_turn(const char *format, const char *path)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    const char *error = write_alone(format, path);

    pthread_mutex_unlock(&lock);
    return error;
}

/* The child uses the guarded calls, and exits as if it were a rank. */
static bool child_sees(const char *path, off_t size)
{
    struct stat status;
    int outcome;
    pid_t child = fork();

    if (child == 0)
        _exit(stat(path, &status) != 0 || status.st_size != size || close(open(path, O_RDONLY)));
    return child > 0 && waitpid(child, &outcome, 0) == child && outcome == 0;
}

static const char *take_round(const struct worker *worker, int round)
{
    char path[100], marker[110];
    struct stat status;
    int rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(path, sizeof path, "%s-%d-%d-%d.nc", worker->format, rank, worker->index, round);
    snprintf(marker, sizeof marker, "%s.done", path);
    const char *error = write_in_turn(worker->format, path);

    if (error)
        return error;
    if (stat(path, &status) != 0 || close(open(marker, O_WRONLY | O_CREAT, 0644)) != 0)
        return strerror(errno);
    if (!child_sees(path, status.st_size))
        return "the size changed after stat";
    // NOLINTNEXTLINE(cert-env33-c): the call under test
    return round == 0 && system("true") != 0 ? "system failed" : NULL;
}

static void *work(void *argument)
{
    struct worker *worker = argument;

    for (int round = 0; round < ROUNDS && !worker->error; round++)
        worker->error = take_round(worker, round);
    return NULL;
}

static const char *first_error(const struct worker *workers)
{
    for (int i = 0; i < THREADS; i++)
        if (workers[i].error)
            return workers[i].error;
    return NULL;
}

STEP(with_threads)
{
    struct worker workers[THREADS];
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){first, i, NULL};
        if (pthread_create(&threads[i], NULL, work, &workers[i]) != 0)
            abort();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return first_error(workers);
}

STEP(with_openmp)
{
    struct worker workers[THREADS];

#pragma omp parallel for num_threads(THREADS)
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){first, i, NULL};
        work(&workers[i]);
    }
    return first_error(workers);
}

const struct step thread_steps[] = {{"threads", with_threads}, {"openmp", with_openmp}, {0}};
