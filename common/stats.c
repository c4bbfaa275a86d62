#include "common/stats_data.h"

#include <string.h>

/* The rest of the table is kept for folded names, so that a long series cannot fill it. */
#define EXACT_FILES (CFIO_STATS_FILES / 2)

/* A pause ends a burst if the burst's calls took less than this many times as long. */
#define BURST_PER_PAUSE 4

#define LOAD(place)         atomic_load_explicit(&(place), memory_order_relaxed)
#define STORE(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)

struct cfio_stats cfio_stats;

static struct cfio_file_stats entries[CFIO_STATS_FILES];
static _Atomic size_t entries_taken;

int64_t cfio_stats_cpu_ns(void)
{
    struct timespec used;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * CFIO_NS_PER_S + used.tv_nsec - cfio_stats.origin_cpu_ns;
}

void cfio_stats_start(void)
{
    cfio_stats.origin_ns = cfio_now_ns();
    cfio_stats.origin_cpu_ns = cfio_stats_cpu_ns();
}

int64_t cfio_stats_elapsed_ns(void)
{
    return cfio_now_ns() - cfio_stats.origin_ns;
}

void cfio_stats_fold_digits(char *path)
{
    char *to = path;

    for (bool after_digit = false; *path; path++) {
        bool is_digit = *path >= '0' && *path <= '9';

        if (!is_digit || !after_digit)
            *to++ = (char)(is_digit ? '*' : *path);
        after_digit = is_digit;
    }
    *to = '\0';
}

static void shorten(const char *path, char name[CFIO_STATS_PATH_BYTES])
{
    size_t bytes = strlen(path) + 1;
    size_t kept = MIN(bytes, CFIO_STATS_PATH_BYTES);

    memcpy(name, path + bytes - kept, kept);
    if (kept < bytes)
        memset(name, '.', 3);
}

static size_t hash(const char *name)
{
    uint32_t fnv1a = 2166136261U;

    for (; *name; name++)
        fnv1a = (fnv1a ^ (unsigned char)*name) * 16777619U;
    return fnv1a;
}

static struct cfio_file_stats *take_entry(const char *name, size_t limit)
{
    size_t index = entries_taken;

    do {
        if (index >= limit)
            return NULL;
    } while (!atomic_compare_exchange_weak(&entries_taken, &index, index + 1));
    memcpy(entries[index].path, name, strlen(name) + 1);
    return &entries[index];
}

/* The table is at most half full, so a probe ends. A lost race for one name wastes an entry. */
static struct cfio_file_stats *find_or_add(const char *name, size_t limit)
{
    struct cfio_file_stats *fresh = NULL;

    for (size_t probe = hash(name);; probe++) {
        struct cfio_file_stats *_Atomic *slot =
            &cfio_stats.files[probe % CFIO_COUNT(cfio_stats.files)];
        struct cfio_file_stats *found = *slot; /* pairs with the exchange below */

        if (!found) {
            fresh = fresh ? fresh : take_entry(name, limit);
            if (!fresh || atomic_compare_exchange_strong(slot, &found, fresh))
                return fresh;
        }
        if (strcmp(found->path, name) == 0)
            return found;
    }
}

struct cfio_file_stats *cfio_stats_file(const char *path)
{
    char name[CFIO_STATS_PATH_BYTES];

    if (!path)
        return NULL;
    shorten(path, name);
    struct cfio_file_stats *file = find_or_add(name, EXACT_FILES);
    if (file)
        return file;
    cfio_stats_fold_digits(name);
    file = find_or_add(name, CFIO_STATS_FILES);
    return file ? file : &cfio_stats.other_files;
}

static struct cfio_file_stats *or_no_file(struct cfio_file_stats *file)
{
    return file ? file : &cfio_stats.no_file;
}

void cfio_stats_forwarded(struct cfio_file_stats *file, uint64_t bytes)
{
    or_no_file(file)->bytes_forwarded += bytes;
    cfio_stats.bytes_forwarded += bytes;
}

/* Fills an empty place, and returns what the place then holds. */
static const char *keep_first(const char *_Atomic *place, const char *why)
{
    const char *first = *place;

    return !first && atomic_compare_exchange_strong(place, &first, why) ? why : first;
}

void cfio_stats_direct(struct cfio_file_stats *file, uint64_t bytes, const char *why)
{
    file = or_no_file(file);
    file->bytes_direct += bytes;
    if (!why)
        return;
    keep_first(&file->why, why);
    for (size_t index = 0; index < CFIO_STATS_REASONS; index++) {
        struct cfio_reason_stats *reason = &cfio_stats.reasons[index];

        if (keep_first(&reason->why, why) != why)
            continue;
        if (!reason->first_file)
            reason->first_file = file;
        reason->bytes += bytes;
        return;
    }
}

/* Sizes the advice on the buffer. Threads that race here only blur an estimate. */
static void track_burst(int64_t begin_ns, int64_t end_ns)
{
    static _Atomic int64_t last_end_ns, calls_ns;
    static _Atomic uint64_t bytes_before, bytes_at_last_end;
    uint64_t bytes = LOAD(cfio_stats.bytes_forwarded);

    if (begin_ns - LOAD(last_end_ns) > LOAD(calls_ns) / BURST_PER_PAUSE) {
        STORE(bytes_before, LOAD(bytes_at_last_end));
        STORE(calls_ns, 0);
    }
    STORE(calls_ns, LOAD(calls_ns) + end_ns - begin_ns);
    STORE(last_end_ns, end_ns);
    STORE(bytes_at_last_end, bytes);
    uint64_t before = LOAD(bytes_before);
    cfio_atomic_raise(&cfio_stats.peak_burst_bytes, bytes - MIN(bytes, before));
}

/*
 * How much a write adds to the time in which any thread was writing: at least its part after the
 * last write that ended, and at least its length less what others added since this thread's last.
 */
static int64_t add_busy(int64_t begin_ns, int64_t end_ns)
{
    static _Atomic int64_t last_end_ns;
    static CFIO_THREAD_LOCAL uint64_t busy_at_own_end_ns;
    int64_t covered_ns = atomic_exchange(&last_end_ns, end_ns);
    int64_t by_others_ns = (int64_t)(cfio_stats.busy_ns - busy_at_own_end_ns);
    int64_t added_ns = MAX(end_ns - MAX(begin_ns, covered_ns), end_ns - begin_ns - by_others_ns);

    added_ns = MAX(added_ns, 0);
    busy_at_own_end_ns = atomic_fetch_add(&cfio_stats.busy_ns, added_ns) + (uint64_t)added_ns;
    return added_ns;
}

int64_t cfio_stats_span(struct cfio_file_stats *file, enum cfio_span kind, int64_t begin_ns)
{
    int64_t end_ns = cfio_now_ns(), took_ns = end_ns - begin_ns;

    or_no_file(file)->span_ns[kind] += (uint64_t)took_ns;
    if (kind == CFIO_SPAN_CALL) {
        cfio_stats.calls++;
        track_burst(begin_ns, end_ns);
    } else if (kind == CFIO_SPAN_WRITE) {
        begin_ns = end_ns - add_busy(begin_ns, end_ns);
    }
    cfio_timeline_add(&cfio_stats.spans[kind], begin_ns - cfio_stats.origin_ns,
                      end_ns - cfio_stats.origin_ns);
    return took_ns;
}

uint64_t cfio_stats_activity(void)
{
    uint64_t activity = cfio_stats.calls;

    for (size_t index = 0; index < CFIO_STATS_REASONS; index++)
        activity += cfio_stats.reasons[index].bytes;
    return activity;
}

void cfio_stats_count(enum cfio_counter counter, uint64_t amount)
{
    cfio_stats.counters[counter] += amount;
}

void cfio_stats_staging(uint64_t used_bytes, uint64_t resident_bytes, uint64_t cap_bytes)
{
    STORE(cfio_stats.cap_bytes, cap_bytes);
    cfio_atomic_raise(&cfio_stats.peak_used_bytes, used_bytes);
    cfio_atomic_raise(&cfio_stats.peak_resident_bytes, resident_bytes);
    cfio_timeline_raise(&cfio_stats.used_bytes, cfio_stats_elapsed_ns(), used_bytes);
}
