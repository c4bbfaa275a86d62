#include "shim/guard/guard.h"

#include "shim/guard/descriptors.h"
#include "shim/guard/dying.h"
#include "shim/guard/scope.h"

void cfio_guard_start(void)
{
    /* The descriptors are the program's, even if the caller counts as inside. */
    int inside = cfio_thread_inside;

    cfio_scope_start();
    cfio_thread_inside = 0;
    cfio_descriptor_start();
    cfio_thread_inside = inside;
    cfio_signal_stack_start();
    cfio_signals_start();
}
