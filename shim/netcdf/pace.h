/*
 * A classic dataset's part in its series (shim/series.h). The real library cannot change sides once
 * it has a file, and keeps the end of it in memory. A crash would lose that, where a server closes
 * a replayed file; so only files that are written in one go may be direct.
 */
#pragma once

#include "shim/series.h"

#define CFIO_NC_ONE_GO_NS CFIO_NS_PER_S

struct cfio_nc_pace {
    struct cfio_series *series; /* null in the other formats */
    int64_t opened_ns;
    bool is_direct;
};

/* A `begin_ns` of zero marks a call that was not timed. */
static inline void cfio_nc_pace_note(const struct cfio_nc_pace *pace, int64_t begin_ns,
                                     struct cfio_series_sample sample)
{
    if (!pace->series || !begin_ns)
        return;
    sample.was_direct = pace->is_direct;
    cfio_series_note(pace->series, sample);
    if (begin_ns - pace->opened_ns > CFIO_NC_ONE_GO_NS)
        cfio_series_veto(pace->series);
}
