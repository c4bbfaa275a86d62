/*
 * A history of bounded size that never has to be rearranged, and so needs no lock. Its bins widen
 * with time as the steps of a floating-point number do: 256 bins of a millisecond, then 128 for
 * each doubling of the time. A reader adds them up to bins of the last width.
 */
#pragma once

#include "common/base.h"

#include <stdatomic.h>

#define CFIO_TIMELINE_BINS   256 /* at most, as a reader sees them */
#define CFIO_TIMELINE_LEVELS 30  /* the last ends after four years */
#define CFIO_TIMELINE_SLOTS  ((CFIO_TIMELINE_LEVELS + 1) * (CFIO_TIMELINE_BINS / 2))

struct cfio_timeline {
    _Atomic uint64_t slots[CFIO_TIMELINE_SLOTS];
};

static inline void cfio_atomic_raise(_Atomic uint64_t *peak, uint64_t value)
{
    uint64_t seen = atomic_load_explicit(peak, memory_order_relaxed);

    while (seen < value && !atomic_compare_exchange_weak(peak, &seen, value))
        continue;
}

/* Spreads an interval over its bins. Times count from the origin; the rest is cut off. */
void cfio_timeline_add(struct cfio_timeline *timeline, int64_t begin_ns, int64_t end_ns);

/* Keeps the largest value of each bin. A timeline holds either intervals or such peaks. */
void cfio_timeline_raise(struct cfio_timeline *timeline, int64_t at_ns, uint64_t value);

/* The width of the bins in which a run of this length is read. */
int64_t cfio_timeline_width_ns(int64_t elapsed_ns);

/* Reads sums, or with `peaks` largest values, in bins of a width from the function above. */
void cfio_timeline_read(const struct cfio_timeline *timeline, int64_t width_ns, bool peaks,
                        uint64_t bins[CFIO_TIMELINE_BINS]);
