#include "server/window.h"

#include "common/stats.h"
#include "common/write.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With fewer short gaps than this, a write for each stretch costs less than reading the window. */
enum {
    BRIDGE_MIN_GAPS = 1024
};

static void count_write(size_t bytes)
{
    cfio_stats_count(CFIO_COUNTER_WRITE_CALLS, 1);
    cfio_stats_count(CFIO_COUNTER_BYTES_WRITTEN, bytes);
    cfio_stats_count(CFIO_COUNTER_BYTES_WRITTEN_BIG, bytes >= CFIO_MIB ? bytes : 0);
}

/* ---- Long stretches that do not overlap go straight from staging ---- */

static int by_offset(const void *a, const void *b)
{
    int64_t first = ((const struct cfio_stretch *)a)->offset;
    int64_t second = ((const struct cfio_stretch *)b)->offset;

    return (first > second) - (first < second);
}

static int64_t end_of(const struct cfio_stretch *stretch)
{
    return stretch->offset + (int64_t)stretch->bytes.iov_len;
}

/* Lists the stretches in file order. Returns zero if there are too many, or if some overlap. */
static size_t list_stretches(struct cfio_stretch *stretches, const struct cfio_slice *slices,
                             size_t count)
{
    size_t listed = 0;

    for (size_t i = 0; i < count; i++) {
        for (struct cfio_slice rest = slices[i]; rest.bytes;) {
            struct cfio_run run = cfio_cursor_take(&rest.cursor, rest.bytes, INT64_MAX);

            if ((size_t)run.count > CFIO_WINDOW_STRETCHES - listed)
                return 0;
            for (int64_t k = 0; k < run.count; k++, rest.data += run.length)
                stretches[listed++] = (struct cfio_stretch){
                    run.offset + k * run.stride, {(void *)rest.data, (size_t)run.length}};
            rest.bytes -= run.count * run.length;
        }
    }
    qsort(stretches, listed, sizeof *stretches, by_offset);
    for (size_t i = 1; i < listed; i++)
        if (stretches[i].offset < end_of(&stretches[i - 1]))
            return 0;
    return listed;
}

static int write_stretches(int fd, const struct cfio_stretch *stretches, size_t count)
{
    int error = 0;

    for (size_t i = 0; i < count && !error;) {
        struct iovec vector[IOV_MAX];
        int64_t offset = stretches[i].offset;
        int used = 0;

        do
            vector[used++] = stretches[i++].bytes;
        while (i < count && used < IOV_MAX && stretches[i].offset == end_of(&stretches[i - 1]));
        error = cfio_write_fully(fd, vector, used, offset, count_write);
    }
    return error;
}

/* ---- Anything else is painted on a canvas first ---- */

static void set_bits(uint64_t *words, size_t first, size_t end)
{
    size_t word = first / 64, last = (end - 1) / 64;
    uint64_t mask = UINT64_MAX << first % 64;

    for (; word < last; mask = UINT64_MAX)
        words[word++] |= mask;
    words[last] |= mask & UINT64_MAX >> (63 - (end - 1) % 64);
}

/* The first bit from `at` that has this value, or `end`. */
static size_t find_bit(const uint64_t *words, size_t at, size_t end, bool value)
{
    while (at < end) {
        uint64_t word = (value ? words[at / 64] : ~words[at / 64]) >> at % 64;

        if (word)
            return MIN(at + (size_t)__builtin_ctzll(word), end);
        at += 64 - at % 64;
    }
    return end;
}

/* Returns the end of what it painted. */
static size_t paint(struct cfio_window *window, int64_t start, struct cfio_slice rest)
{
    size_t end = 0;

    while (rest.bytes) {
        struct cfio_run run = cfio_cursor_take(&rest.cursor, rest.bytes, INT64_MAX);

        for (int64_t k = 0; k < run.count; k++, rest.data += run.length) {
            size_t at = (size_t)(run.offset + k * run.stride - start);

            end = at + (size_t)run.length;
            memcpy(window->canvas + at, rest.data, (size_t)run.length);
            set_bits(window->painted, at, end);
        }
        rest.bytes -= run.count * run.length;
    }
    return end;
}

static int write_painted(struct cfio_window *window, int fd, int64_t start, size_t end)
{
    int error = 0;

    for (size_t at = 0; !error && (at = find_bit(window->painted, at, end, true)) < end;) {
        size_t gap = find_bit(window->painted, at, end, false);

        error = cfio_write_fully(fd, &(struct iovec){window->canvas + at, gap - at}, 1,
                                 start + (int64_t)at, count_write);
        at = gap;
    }
    memset(window->painted, 0, howmany(end, 64) * sizeof(uint64_t));
    return error;
}

/* ---- Short gaps are filled with what the file has there ---- */

/* Moves `gap` to the next one that is short enough. It starts as zeros. */
static bool find_short_gap(const struct cfio_window *window, size_t end, size_t longest,
                           size_t gap[2])
{
    do {
        gap[0] =
            find_bit(window->painted, find_bit(window->painted, gap[1], end, true), end, false);
        gap[1] = find_bit(window->painted, gap[0], end, true);
    } while (gap[1] < end && gap[1] - gap[0] > longest);
    return gap[1] < end;
}

static bool has_many_short_gaps(const struct cfio_window *window, size_t end, size_t longest)
{
    size_t gap[2] = {0}, count = 0;

    while (count < BRIDGE_MIN_GAPS && find_short_gap(window, end, longest, gap))
        count++;
    return count == BRIDGE_MIN_GAPS;
}

/* ROMIO takes the same lock where it does the same, as another job might be doing. */
static bool set_lock(int fd, short type, int64_t start, size_t bytes)
{
    struct flock lock = {.l_type = type, .l_start = start, .l_len = (off_t)bytes};

    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

/* If the file cannot be read, the gaps just stay. */
static void bridge_gaps(struct cfio_window *window, const struct cfio_sink *sink, int64_t start,
                        size_t end)
{
    size_t gap[2] = {0}, have = 0;

    for (ssize_t got = 1; got && have < end; have += (size_t)got)
        if ((got = pread(sink->fd, window->on_file + have, end - have, start + (int64_t)have)) < 0)
            return;
    memset(window->on_file + have, 0, end - have);
    while (find_short_gap(window, end, sink->bridge_bytes, gap)) {
        memcpy(window->canvas + gap[0], window->on_file + gap[0], gap[1] - gap[0]);
        set_bits(window->painted, gap[0], gap[1]);
    }
}

int cfio_window_write(struct cfio_window *window, const struct cfio_sink *sink, int64_t start,
                      const struct cfio_slice *slices, size_t count)
{
    size_t listed = list_stretches(window->stretches, slices, count);
    size_t end = 0;

    if (listed)
        return write_stretches(sink->fd, window->stretches, listed);
    for (size_t i = 0; i < count; i++) {
        size_t slice_end = paint(window, start, slices[i]);

        end = MAX(end, slice_end);
    }
    bool bridges = sink->bridge_bytes && has_many_short_gaps(window, end, sink->bridge_bytes) &&
                   set_lock(sink->fd, F_WRLCK, start, end);
    if (bridges)
        bridge_gaps(window, sink, start, end);
    int error = write_painted(window, sink->fd, start, end);
    if (bridges)
        set_lock(sink->fd, F_UNLCK, start, end);
    return error;
}
