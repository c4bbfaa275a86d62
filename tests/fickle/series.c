/*
 * Stands in for shim/series.c, whose choices depend on timing. With TEST_SERIES=direct every series
 * wants to be direct; otherwise they change their mind at random, every few calls.
 */
#include "shim/series.h"

#include <stdatomic.h>
#include <stdlib.h>

static struct cfio_series {
    _Atomic uint64_t calls;
} only;

struct cfio_series *cfio_series_find(const void *writer, const char *path)
{
    (void)writer, (void)path;
    return &only;
}

bool cfio_series_is_direct(const struct cfio_series *series)
{
    return series &&
           (getenv("TEST_SERIES") || (series->calls / 3 * UINT64_C(0x9e3779b97f4a7c15)) >> 63);
}

void cfio_series_note(struct cfio_series *series, struct cfio_series_sample sample)
{
    (void)sample;
    if (series)
        series->calls++;
}

void cfio_series_veto(struct cfio_series *series)
{
    (void)series;
}
