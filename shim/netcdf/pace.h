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

/* A `begin_ns` of zero marks a call within another, which is not timed. */
static inline void cfio_nc_pace_note(const struct cfio_nc_pace *pace, enum cfio_series_call call,
                                     int64_t begin_ns, int64_t took_ns, uint64_t bytes)
{
    if (!pace->series || !begin_ns)
        return;
    cfio_series_note(pace->series,
                     (struct cfio_series_sample){call, pace->is_direct, took_ns,
                                                 (int64_t)bytes * CFIO_SERIES_NS_PER_BYTE});
    if (begin_ns - pace->opened_ns > CFIO_NC_ONE_GO_NS)
        cfio_series_veto(pace->series);
}
