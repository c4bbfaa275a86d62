#include "shim/pmpi/file_hint.h"

#include "shim/pmpi/world.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

bool cfio_hint_text(MPI_Info info, const char *key, char value[CFIO_HINT_BYTES])
{
    char whole[MPI_MAX_INFO_VAL + 1]; /* MPICH makes an error of a value that does not fit */
    int found = 0;

    if (info != MPI_INFO_NULL)
        CFIO_MPI(PMPI_Info_get, info, key, MPI_MAX_INFO_VAL, whole, &found);
    if (found)
        snprintf(value, CFIO_HINT_BYTES, "%.*s", CFIO_HINT_BYTES - 1, whole);
    return found;
}

int cfio_hint_number(MPI_Info info, const char *key)
{
    char text[CFIO_HINT_BYTES];
    long value = cfio_hint_text(info, key, text) ? strtol(text, NULL, 10) : 0;

    return value > 0 && value <= INT_MAX ? (int)value : 0;
}
