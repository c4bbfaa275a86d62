/*
 * A stack for signal handlers in each of a client's threads. Overflowing the ordinary one, often
 * an OpenMP thread's, is a common way for a Fortran model to die.
 */
#include "shim/guard/dying.h"
#include "shim/guard/libc.h"
#include "shim/guard/scope.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

/* The program's handlers may run here too. Only the pages that they touch take memory. */
#define STACK_BYTES CFIO_MIB
#define FENCE_BYTES (64 * CFIO_KIB)

struct start {
    void *(*run)(void *);
    void *argument;
};

static pthread_key_t mapping_key;
static bool have_key;

static void free_stack(void *mapping)
{
    stack_t current, none = {.ss_flags = SS_DISABLE};

    /* That fails if the thread is exiting from a handler, and still stands on the stack. */
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == (char *)mapping + FENCE_BYTES &&
        sigaltstack(&none, NULL) != 0)
        return;
    munmap(mapping, FENCE_BYTES + STACK_BYTES);
}

static void create_key(void)
{
    have_key = pthread_key_create(&mapping_key, free_stack) == 0;
}

/* If this fails, the thread's handlers run on its ordinary stack. */
void cfio_signal_stack_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    stack_t stack;

    pthread_once(&once, create_key);
    if (!have_key || sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    char *mapping = mmap(NULL, FENCE_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

    if (mapping == MAP_FAILED)
        return;
    stack = (stack_t){.ss_sp = mapping + FENCE_BYTES, .ss_size = STACK_BYTES};
    if (mprotect(mapping, FENCE_BYTES, PROT_NONE) != 0 || sigaltstack(&stack, NULL) != 0 ||
        pthread_setspecific(mapping_key, mapping) != 0)
        free_stack(mapping);
}

static void *enter_thread(void *allocated)
{
    struct start start = *(struct start *)allocated;

    free(allocated);
    cfio_signal_stack_start();
    return start.run(start.argument);
}

CFIO_LIBC(int, pthread_create,
          (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *),
           void *argument))
{
    if (!cfio_scope_is_program())
        return CFIO_LIBC_NEXT(pthread_create)(thread, attributes, run, argument);
    struct start *start = malloc(sizeof *start);

    if (!start)
        return EAGAIN;
    *start = (struct start){run, argument};
    int error = CFIO_LIBC_NEXT(pthread_create)(thread, attributes, enter_thread, start);

    if (error)
        free(start);
    return error;
}
