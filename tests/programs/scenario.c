/*
 * An MPI program that does what its arguments say, in order, with a barrier after each:
 *
 *     scenario [RANK:]STEP[=FIRST[,SECOND]]...
 *
 * Without a rank, every rank takes the step. The steps are in scenario/, but for these:
 *
 *     fs=ORDER     gives testfs an order, from rank 0; does nothing on other storage
 *     say=WORD     prints a line
 *     await=PATH   waits until that exists
 *     finalize     calls MPI_Finalize early
 *
 * A step that fails prints why, and aborts the job with status 3.
 */
// needs: netcdf netcdf_par pnetcdf openmp
// sources: tests/programs/scenario/*.c
#include "tests/programs/scenario/steps.h"

#include <ctype.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static int rank;
static bool finalized;

void say(const char *word, const char *detail)
{
    struct iovec parts[] = {
        {(char *)word, strlen(word)},
        {" ", *detail != '\0'},
        {(char *)detail, strlen(detail)},
        {"\n", 1},
    };

    if (writev(STDOUT_FILENO, parts, 4) < 0)
        _exit(3);
}

STEP(order_storage)
{
    static char top[PATH_MAX / 2];
    char path[PATH_MAX];

    if (!*top && !getcwd(top, sizeof top))
        return strerror(errno);
    snprintf(path, sizeof path, "%s/.testfs/%s", top, first);
    if (rank || access(path, F_OK) == 0 || errno == ENOENT)
        return NULL;
    return errno == ETIMEDOUT ? "the program waited for storage that was held" : strerror(errno);
}

STEP(say_word)
{
    say(first, second);
    return NULL;
}

STEP(await_path)
{
    while (access(first, F_OK) != 0)
        usleep(5000);
    return NULL;
}

STEP(finalize)
{
    if (!finalized)
        MPI_Finalize();
    finalized = true;
    return NULL;
}

static const struct step own_steps[] = {
    {"fs", order_storage}, {"say", say_word}, {"await", await_path}, {"finalize", finalize}, {0},
};

static step_fn *find_step(const char *name)
{
    const struct step *tables[] = {own_steps,    dataset_steps, look_steps,
                                   change_steps, ending_steps,  thread_steps};

    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++)
        for (const struct step *step = tables[i]; step->name; step++)
            if (strcmp(step->name, name) == 0)
                return step->run;
    return NULL;
}

static const char *take_step(const char *word)
{
    char copy[PATH_MAX], *rest = copy;

    snprintf(copy, sizeof copy, "%s", word);
    if (isdigit((unsigned char)*rest) && strtol(strsep(&rest, ":"), NULL, 10) != rank)
        return NULL;
    step_fn *run = find_step(strsep(&rest, "="));
    const char *first = strsep(&rest, ",");

    return run ? run(first ?: "", rest ?: "") : "no such step";
}

/* Sleeps, to leave the cores to the ranks that have work. */
static void barrier(void)
{
    MPI_Request request;
    int done = 0;

    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        usleep(100);
}

static void check(const char *step, const char *error)
{
    if (!error)
        return;
    fprintf(stderr, "scenario: rank %d: %s: %s\n", rank, step, error);
    if (!finalized)
        MPI_Abort(MPI_COMM_WORLD, 3);
    exit(3);
}

int main(int count, char **words)
{
    int next = 1, provided;

    /* Steps that start with a dash come before MPI_Init. */
    for (; next < count && words[next][0] == '-'; next++)
        check(words[next], take_step(words[next] + 1));
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (; next < count; next++) {
        check(words[next], take_step(words[next]));
        if (!finalized)
            barrier();
    }
    finalize("", "");
    check("at the end", check_looks());
    return 0;
}
