/*
 * Lands a client's files before a signal kills it.
 *
 * The kernel holds the program's own action for each signal, except that `relay` may stand in for
 * the handler; the wrappers hide that. A handler that decides to die goes through exit, abort or
 * the default action, each of which lands, so most handlers need no relay and run at full speed.
 */
#include "shim/guard/dying.h"
#include "shim/guard/libc.h"
#include "shim/guard/scope.h"

#include <signal.h>

/* The flags in which the relay's action may differ from the program's. */
#define RELAY_FLAGS ((int)(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND))

/* Linux passes all three arguments to any handler, with or without SA_SIGINFO. */
typedef void handler_fn(int number, siginfo_t *info, void *context);

struct choice {
    handler_fn *handler; /* null for the default action */
    int flags;
};

/* What the program chose for each signal that is relayed. */
static struct {
    handler_fn *_Atomic handler;
    _Atomic int flags;
} choices[NSIG];

static CFIO_THREAD_LOCAL bool aborting;

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *previous);

static bool kills_by_default(int number)
{
    switch (number) {
    case SIGCHLD:
    case SIGCONT:
    case SIGURG:
    case SIGWINCH:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
    case SIGSTOP: /* These two cannot be caught. */
    case SIGKILL:
        return false;
    default:
        return number > 0 && number < NSIG;
    }
}

/* After these the launcher may kill at any moment, whatever the program's handler does. */
static bool announces_the_end(int number)
{
    return number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT ||
           number == SIGABRT || number == SIGXCPU;
}

static bool needs_relay(int number, const struct sigaction *action)
{
    if (!kills_by_default(number) || action->sa_handler == SIG_IGN)
        return false;
    /* After SA_RESETHAND the kernel would kill unseen; SIGSEGV needs the other stack. */
    return action->sa_handler == SIG_DFL || ((unsigned)action->sa_flags & SA_RESETHAND) ||
           number == SIGSEGV || announces_the_end(number);
}

static struct choice choice_for(int number)
{
    return (struct choice){choices[number].handler, choices[number].flags};
}

static void die_by(int number)
{
    const struct sigaction default_action = {.sa_handler = SIG_DFL};
    sigset_t only;

    cfio_dying_land(CFIO_ENDING_JOB);
    real_sigaction(number, &default_action, NULL);
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

static void relay(int number, siginfo_t *info, void *context)
{
    struct choice choice = choice_for(number);

    if ((unsigned)choice.flags & SA_RESETHAND)
        choice.handler = atomic_exchange(&choices[number].handler, NULL);
    if (!choice.handler) {
        die_by(number);
        return;
    }
    if (announces_the_end(number))
        cfio_dying_land(CFIO_ENDING_MAYBE);
    choice.handler(number, info, context);
    /* abort restores the default action itself, without passing the wrapper. */
    if (number == SIGABRT && aborting)
        cfio_dying_land(CFIO_ENDING_JOB);
}

/* Records the program's action, and returns the one that the kernel gets instead. */
static struct sigaction relay_for(int number, const struct sigaction *action)
{
    struct sigaction relayed = *action;

    choices[number].flags = action->sa_flags;
    choices[number].handler = action->sa_sigaction;
    relayed.sa_sigaction = relay;
    relayed.sa_flags = (action->sa_flags & ~(int)SA_RESETHAND) | SA_SIGINFO;
    /* Without another stack, an overflow of this one kills before any handler runs. */
    if (action->sa_handler == SIG_DFL || number == SIGSEGV)
        relayed.sa_flags |= SA_ONSTACK;
    return relayed;
}

/* A child keeps the relays that it inherited, which do not land there, and gets no new ones. */
static int set_action(int number, const struct sigaction *action, struct sigaction *previous)
{
    struct sigaction relayed;

    if (!kills_by_default(number))
        return real_sigaction(number, action, previous);
    struct choice before = choice_for(number);

    if (action && action->sa_sigaction != relay && needs_relay(number, action) &&
        cfio_scope_is_client()) {
        relayed = relay_for(number, action);
        action = &relayed;
    }
    int result = real_sigaction(number, action, previous);

    if (result == 0 && previous && previous->sa_sigaction == relay) {
        previous->sa_sigaction = before.handler;
        previous->sa_flags = (previous->sa_flags & ~RELAY_FLAGS) | (before.flags & RELAY_FLAGS);
    }
    return result;
}

/* Puts the relay in front of an action that was set without the wrapper. */
static void take_over(int number)
{
    struct sigaction action;

    if (cfio_scope_is_client() && real_sigaction(number, NULL, &action) == 0 &&
        needs_relay(number, &action))
        set_action(number, &action, NULL);
}

void cfio_signals_start(void)
{
    for (int number = 1; number < NSIG; number++)
        take_over(number);
}

CFIO_LIBC(int, sigaction, (int number, const struct sigaction *action, struct sigaction *previous))
{
    return set_action(number, action, previous);
}

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    return CFIO_LIBC_NEXT(sigaction)(number, action, previous);
}

/* The older calls differ in flags and masks, so libc sets the handler and the relay follows. */
static sighandler_t set_handler(__typeof__(signal) *real, int number, sighandler_t handler)
{
    const struct sigaction default_action = {.sa_handler = SIG_DFL};
    struct sigaction before;

    /* Crash handlers ask for the default while other threads crash too, so that is one step. */
    if (!kills_by_default(number) || !cfio_scope_has_started() ||
        set_action(number, handler == SIG_DFL ? &default_action : NULL, &before) != 0)
        return real(number, handler);
    if (handler != SIG_DFL && real(number, handler) == SIG_ERR)
        return SIG_ERR;
    take_over(number);
    return before.sa_handler;
}

#define SIGNAL(name)                                                                               \
    CFIO_LIBC(sighandler_t, name, (int number, sighandler_t handler))                              \
    {                                                                                              \
        return set_handler(CFIO_LIBC_NEXT(name), number, handler);                                 \
    }

SIGNAL(signal)
SIGNAL(bsd_signal)
SIGNAL(sysv_signal)
SIGNAL(__sysv_signal) /* what `signal` means in strict ISO C */

CFIO_LIBC(void, abort, (void))
{
    /* Not in the child of vfork, which shares the flag. */
    if (cfio_scope_is_client())
        aborting = true;
    CFIO_LIBC_NEXT(abort)();
}
