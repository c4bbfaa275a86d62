/*
 * Whether to forward the next classic file of a series. The shadow repeats every definition, so a
 * program that does nothing but write files of many tiny variables can be faster by itself. Such a
 * series is tried directly, and stays direct for as long as that is quicker. Pure arithmetic.
 */
#pragma once

#include "common/stats_data.h"

/* A client's totals so far. */
struct cfio_nc_progress {
    int64_t now_ns;
    uint64_t calls, bytes;
};

/* It starts as zeros. */
struct cfio_nc_series {
    char name[CFIO_STATS_PATH_BYTES]; /* with its digits folded */
    struct cfio_nc_progress last;     /* at the last create */
    bool is_direct;
    int64_t forwarded_period_ns; /* from one create to the next */
    int64_t busy_ns;             /* of such files, since the series was last direct */
    int64_t gain_ns;             /* of writing directly; a loss puts the next trial off */
};

/* Call it for each create. */
bool cfio_nc_series_goes_direct(struct cfio_nc_series *series, const char *path,
                                struct cfio_nc_progress now);
