#include "common/timeline.h"

#include <string.h>

#define FIRST_WIDTH_NS (INT64_C(1) << 20)
#define FIRST_END_NS   (FIRST_WIDTH_NS * CFIO_TIMELINE_BINS)
#define LAST_END_NS    (FIRST_END_NS << (CFIO_TIMELINE_LEVELS - 1))

static int level_at(int64_t at_ns)
{
    uint64_t lengths = (uint64_t)at_ns / FIRST_END_NS;

    return lengths ? 64 - __builtin_clzll(lengths) : 0;
}

static int64_t slot_at(int64_t at_ns)
{
    int level = level_at(at_ns);

    return (int64_t)level * (CFIO_TIMELINE_BINS / 2) + (at_ns / FIRST_WIDTH_NS >> level);
}

static int64_t next_slot_ns(int64_t at_ns)
{
    return (at_ns | ((FIRST_WIDTH_NS << level_at(at_ns)) - 1)) + 1;
}

void cfio_timeline_add(struct cfio_timeline *timeline, int64_t begin_ns, int64_t end_ns)
{
    end_ns = MIN(end_ns, LAST_END_NS);
    for (int64_t at_ns = MAX(begin_ns, 0); at_ns < end_ns;) {
        int64_t until_ns = MIN(next_slot_ns(at_ns), end_ns);

        timeline->slots[slot_at(at_ns)] += (uint64_t)(until_ns - at_ns);
        at_ns = until_ns;
    }
}

void cfio_timeline_raise(struct cfio_timeline *timeline, int64_t at_ns, uint64_t value)
{
    if (at_ns >= 0 && at_ns < LAST_END_NS)
        cfio_atomic_raise(&timeline->slots[slot_at(at_ns)], value);
}

int64_t cfio_timeline_width_ns(int64_t elapsed_ns)
{
    return FIRST_WIDTH_NS << level_at(MIN(elapsed_ns, LAST_END_NS - 1));
}

void cfio_timeline_read(const struct cfio_timeline *timeline, int64_t width_ns, bool peaks,
                        uint64_t bins[CFIO_TIMELINE_BINS])
{
    memset(bins, 0, CFIO_TIMELINE_BINS * sizeof *bins);
    for (int64_t at_ns = 0; at_ns < width_ns * CFIO_TIMELINE_BINS; at_ns = next_slot_ns(at_ns)) {
        uint64_t value = timeline->slots[slot_at(at_ns)];
        uint64_t *bin = &bins[at_ns / width_ns];

        *bin = peaks ? MAX(*bin, value) : *bin + value;
    }
}
