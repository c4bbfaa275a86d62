#include "shim/pmpi/entry.h"

#include "common/real.h"
#include "shim/pmpi/abi.h"
#include "shim/pmpi/object.h"

#include <stdio.h>

void *cfio_entry_find(const char *name)
{
    char profiling_name[128];

    snprintf(profiling_name, sizeof profiling_name, "P%s", name);
    void *next = cfio_real_require(name);
    void *real = cfio_real_find(profiling_name);

    if (!real)
        return next; /* A serial program's stand-in for MPI. */
    cfio_abi_check();
    /* An object with both names, be it MPI or a tool such as Darshan, would never call us back. */
    return cfio_object_is_same(next, real) ? cfio_object_own_symbol(profiling_name) : next;
}
