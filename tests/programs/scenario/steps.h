/* The steps that a scenario is made of. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <string.h>

/* Returns null, or what went wrong. An argument that was not given is empty. */
typedef const char *step_fn(const char *first, const char *second);

struct step {
    const char *name;
    step_fn *run;
};

#define STEP(name)                                                                                 \
    static const char *name(const char *first __attribute__((unused)),                             \
                            const char *second __attribute__((unused)))

/* Each ends with an empty entry. */
extern const struct step dataset_steps[], look_steps[], change_steps[], ending_steps[],
    thread_steps[];

static inline const char *failed_if(bool failed)
{
    return failed ? strerror(errno) : NULL;
}

/* Prints a line at once, to survive a crash. Safe in a signal handler. */
void say(const char *word, const char *detail);

/* Writes a dataset of one record on this thread alone. */
const char *write_alone(const char *format, const char *path);

/* Compares what the looks saw with the files as they are after MPI_Finalize. */
const char *check_looks(void);
