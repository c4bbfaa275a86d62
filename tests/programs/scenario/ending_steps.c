/*
 * Steps that end the process, or prepare for that.
 *
 *     exit=N  _exit=N  quick_exit=N  mpi-abort=N  mpi-error  abort  segv  overflow  thread-overflow
 *     raise=SIGNAL       by number
 *     pause              waits for a signal
 *     handle=SIGNAL,HOW  installs a handler that prints "handled", and then does HOW:
 *                        return, exit (with status 9), default (and raise) or once (SA_RESETHAND)
 *     recover            faults on a protected page, and mends it in a handler
 *     at-exit=PATH       writes a classic dataset in an exit handler
 */
#include "tests/programs/scenario/steps.h"

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static char then[16];
static char *exit_path;

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static void fault(void)
{
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void *overflow_stack(void *unused)
{
    for (;;)
        *(volatile char *)__builtin_alloca(1024) = 1;
    return unused;
}

static void overflow_thread(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, overflow_stack, NULL) == 0)
        pthread_join(thread, NULL);
}

#define ENDING(name, call)                                                                         \
    STEP(name)                                                                                     \
    {                                                                                              \
        call;                                                                                      \
        return "the process is still alive";                                                       \
    }

ENDING(by_exit, exit(number(first)))
ENDING(by_raw_exit, _exit(number(first)))
ENDING(by_quick_exit, quick_exit(number(first)))
/* MPICH may return from these before the launcher has killed the process. */
ENDING(by_mpi_abort, MPI_Abort(MPI_COMM_WORLD, number(first)); sleep(20))
ENDING(by_mpi_error, MPI_Send(NULL, 0, MPI_INT, 1000000, 0, MPI_COMM_WORLD); sleep(20))
ENDING(by_abort, abort())
ENDING(by_fault, fault())
ENDING(by_overflow, overflow_stack(NULL))
ENDING(by_thread_overflow, overflow_thread())

STEP(raise_signal)
{
    return failed_if(raise(number(first)) != 0);
}

STEP(await_signal)
{
    pause();
    return NULL;
}

static void handler(int signal_number)
{
    say("handled", "");
    if (strcmp(then, "exit") == 0)
        _exit(9);
    if (strcmp(then, "default") == 0)
        signal(signal_number, SIG_DFL);
    if (strcmp(then, "return") != 0)
        raise(signal_number);
}

STEP(handle)
{
    struct sigaction action = {.sa_handler = handler}, seen;

    strncpy(then, second, sizeof then - 1);
    action.sa_flags = strcmp(then, "once") == 0 ? (int)SA_RESETHAND : 0;
    if (sigaction(number(first), &action, NULL) != 0 || sigaction(number(first), NULL, &seen) != 0)
        return strerror(errno);
    return seen.sa_handler == handler ? NULL : "the program does not see its own handler";
}

static void mend(int signal_number, siginfo_t *info, void *context)
{
    (void)signal_number, (void)context;
    mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

STEP(recover)
{
    struct sigaction action = {.sa_sigaction = mend, .sa_flags = SA_SIGINFO}, previous;

    if (sigaction(SIGSEGV, &action, &previous) != 0)
        return strerror(errno);
    fault();
    return failed_if(sigaction(SIGSEGV, &previous, NULL) != 0);
}

static void write_at_exit(void)
{
    say("at exit:", write_alone("classic", exit_path) ?: "written");
}

STEP(at_exit)
{
    exit_path = strdup(first);
    return failed_if(!exit_path || atexit(write_at_exit) != 0);
}

const struct step ending_steps[] = {
    {"exit", by_exit},
    {"_exit", by_raw_exit},
    {"quick_exit", by_quick_exit},
    {"mpi-abort", by_mpi_abort},
    {"mpi-error", by_mpi_error},
    {"abort", by_abort},
    {"segv", by_fault},
    {"overflow", by_overflow},
    {"thread-overflow", by_thread_overflow},
    {"raise", raise_signal},
    {"pause", await_signal},
    {"handle", handle},
    {"recover", recover},
    {"at-exit", at_exit},
    {0},
};
