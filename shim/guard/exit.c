/* Lands a client's files when it exits. */
#include "shim/guard/dying.h"
#include "shim/guard/libc.h"
#include "shim/guard/scope.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

void cfio_dying_land(enum cfio_ending ending)
{
    /* A landing that fails ends in _exit. */
    static CFIO_THREAD_LOCAL bool landing;
    int saved_errno = errno;
    sigset_t all, previous;
    int cancel_state;

    if (landing || !cfio_scope_is_client())
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    landing = true;
    cfio_thread_inside++;
    cfio_client_land(ending);
    cfio_thread_inside--;
    landing = false;
    pthread_setcancelstate(cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    errno = saved_errno;
}

static void land_process(void)
{
    cfio_dying_land(CFIO_ENDING_PROCESS);
}

static void land_on_exit(int status, void *unused)
{
    (void)status;
    (void)unused;
    land_process();
}

/*
 * Handlers run in reverse order, and the one that runs all destructors is registered after a
 * preload's constructors. So these come last, when the program has closed what it will.
 * atexit would not do: it ties a handler to this library's own destructor.
 */
__attribute__((constructor)) static void register_exit_handlers(void)
{
    on_exit(land_on_exit, NULL);
    at_quick_exit(land_process);
}

#define EXIT(name)                                                                                 \
    CFIO_LIBC(void, name, (int status))                                                            \
    {                                                                                              \
        land_process();                                                                            \
        CFIO_LIBC_NEXT(name)(status);                                                              \
    }

EXIT(_exit)
EXIT(_Exit)
