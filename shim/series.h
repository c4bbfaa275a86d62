/*
 * Whether a client writes a series of files itself. Forwarding has a fixed cost for each file, call
 * and commit, which small output into a fast cache never earns back. A series that has run up that
 * cost is tried directly, and stays direct for as long as that is quicker.
 *
 * A series is one writer's files whose names differ only in digits. Each writer uses its own from
 * one thread at a time. Null is accepted everywhere, for a series that is always forwarded.
 */
#pragma once

#include "common/base.h"

#define CFIO_SERIES_REASON "its series of small files is quicker to write directly"

enum cfio_series_call {
    CFIO_SERIES_OPEN,
    CFIO_SERIES_DEFINE, /* counts as part of the open, since direct ones are not all timed */
    CFIO_SERIES_WRITE,
    CFIO_SERIES_COMMIT,
    CFIO_SERIES_CALLS,
};

struct cfio_series_sample {
    enum cfio_series_call call;
    bool was_direct;
    int64_t took_ns;
    int64_t least_direct_ns; /* what a forwarded call has certainly saved */
    int untimed;             /* like calls that a direct one also stands for */
};

/* Not even the page cache takes small writes faster. */
#define CFIO_SERIES_NS_PER_BYTE 1

/* CFIO_SERIES_SAMPLE(CFIO_SERIES_OPEN, .took_ns = took_ns) */
#define CFIO_SERIES_SAMPLE(...) ((struct cfio_series_sample){.call = __VA_ARGS__})

struct cfio_series;

/* It lasts as long as the process. Null once a great many are known. */
struct cfio_series *cfio_series_find(const void *writer, const char *path);

bool cfio_series_is_direct(const struct cfio_series *series);

/* The time, for a sample. Without a series it is zero, and costs nothing. */
static inline int64_t cfio_series_clock(const struct cfio_series *series)
{
    return series ? cfio_now_ns() : 0;
}

void cfio_series_note(struct cfio_series *series, struct cfio_series_sample sample);

/* For a file that has to be forwarded whatever that costs. The series starts over. */
void cfio_series_veto(struct cfio_series *series);
