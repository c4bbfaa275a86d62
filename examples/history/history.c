#include "history.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct history_format *const formats[] = {
    &history_classic,
    &history_netcdf4,
    &history_mpiio,
#ifdef CFIO_HAVE_PNETCDF
    &history_pnetcdf,
#endif
#ifdef CFIO_HAVE_NETCDF_PAR
    &history_parallel,
#endif
    NULL,
};

const struct history_format *history_find_format(const char *name)
{
    const struct history_format *const *format = formats;

    while (*format && strcmp((*format)->name, name) != 0)
        format++;
    return *format;
}

void history_fail(const struct history *history, const char *cause)
{
    fprintf(stderr, "%s: %s\n", history->path, cause);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}
