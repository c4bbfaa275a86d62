#include "common/thread.h"

#include <errno.h>
#include <fenv.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

CFIO_THREAD_LOCAL int cfio_thread_inside;

struct start {
    const char *name;
    void (*run)(void *);
    void *argument;
};

static void *enter(void *allocated)
{
    struct start start = *(struct start *)allocated;

    free(allocated);
    cfio_thread_inside = 1;
    prctl(PR_SET_NAME, start.name);
    fesetenv(FE_DFL_ENV);
    start.run(start.argument);
    return NULL;
}

int cfio_thread_start(pthread_t *thread, const char *name, void (*run)(void *), void *argument)
{
    struct start *start = malloc(sizeof *start);
    sigset_t blocked, previous;
    pthread_t started;

    if (!start)
        return -ENOMEM;
    *start = (struct start){name, run, argument};
    sigfillset(&blocked);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(&started, NULL, enter, start);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error) {
        free(start);
        return -error;
    }
    if (thread)
        *thread = started;
    else
        pthread_detach(started);
    return 0;
}
