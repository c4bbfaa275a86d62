#define HASH_NONFATAL_OOM 1
#include "shim/series.h"

#include "common/stats_data.h"

#include <pthread.h>
#include <stdlib.h>
#include <uthash.h>

#define MAX_SERIES 1024

/* The debt that earns a trial. No call adds more than the second, so a few stalls earn none. */
#define TRIAL_NS    (30 * CFIO_NS_PER_MS)
#define MAX_DEBT_NS 120000

/* Longer forwarded calls waited for something else, and say nothing of the next. */
#define MAX_SAMPLE_NS (5 * CFIO_NS_PER_MS)

/* Direct calls may start this far behind, and keep at most the second against slow ones. */
#define ALLOWANCE_NS (5 * CFIO_NS_PER_MS)
#define MAX_GAIN_NS  (50 * CFIO_NS_PER_MS)

/* What a slow direct call has lost is at most the inverse of this, as a share of the time. */
#define PATIENCE 20

#define MAX_DIRECT_NS (5 * CFIO_NS_PER_S)

struct account {
    int64_t debt_ns;
    int64_t forwarded_ns[CFIO_SERIES_CALLS], forwarded_calls[CFIO_SERIES_CALLS];
    int64_t direct_ns, gain_ns;
};

struct cfio_series {
    struct key {
        const void *writer;
        char name[CFIO_STATS_PATH_BYTES];
    } key;
    _Atomic bool is_direct;
    struct account account; /* since the series last started over */
    int64_t trial_at_ns;    /* the debt that earns the next trial */
    UT_hash_handle hh;
};

static struct cfio_series *all;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct cfio_series *add(const struct key *key, size_t key_bytes)
{
    struct cfio_series *series = HASH_COUNT(all) < MAX_SERIES ? malloc(sizeof *series) : NULL;

    if (!series)
        return NULL;
    *series = (struct cfio_series){.key = *key, .trial_at_ns = TRIAL_NS};
    HASH_ADD(hh, all, key, key_bytes, series);
    if (series->hh.tbl)
        return series;
    free(series);
    return NULL;
}

struct cfio_series *cfio_series_find(const void *writer, const char *path)
{
    struct key key = {writer, ""};
    struct cfio_series *series;
    size_t length = strlen(path), kept = MIN(length, sizeof key.name - 1);

    memcpy(key.name, path + length - kept, kept);
    cfio_stats_fold_digits(key.name);
    size_t key_bytes = offsetof(struct key, name) + strlen(key.name);

    pthread_mutex_lock(&lock);
    HASH_FIND(hh, all, &key, key_bytes, series);
    if (!series)
        series = add(&key, key_bytes);
    pthread_mutex_unlock(&lock);
    return series;
}

bool cfio_series_is_direct(const struct cfio_series *series)
{
    return series && series->is_direct;
}

void cfio_series_veto(struct cfio_series *series)
{
    if (!series)
        return;
    series->account = (struct account){0};
    if (series->is_direct)
        series->is_direct = false;
}

static void note_forwarded(struct cfio_series *series, struct cfio_series_sample sample)
{
    struct account *account = &series->account;
    bool defines = sample.call == CFIO_SERIES_DEFINE;

    account->debt_ns += MIN(sample.took_ns, MAX_DEBT_NS) - sample.least_direct_ns;
    if (account->debt_ns <= 0) {
        cfio_series_veto(series);
        return;
    }
    /* About half of a definition's time is the library's own, which a direct one takes too. */
    account->forwarded_ns[defines ? CFIO_SERIES_OPEN : sample.call] +=
        MIN(sample.took_ns, MAX_SAMPLE_NS) / (defines ? 2 : 1);
    account->forwarded_calls[sample.call]++;
    if (account->debt_ns < series->trial_at_ns)
        return;
    account->gain_ns = ALLOWANCE_NS;
    series->is_direct = true;
}

static void note_direct(struct cfio_series *series, struct cfio_series_sample sample)
{
    struct account *account = &series->account;
    int64_t usual_ns =
        account->forwarded_ns[sample.call] / MAX(account->forwarded_calls[sample.call], 1);

    account->direct_ns += sample.took_ns * (1 + sample.untimed);
    account->gain_ns =
        MIN(account->gain_ns + (usual_ns - sample.took_ns) * (1 + sample.untimed), MAX_GAIN_NS);
    /* Forwarding may have become cheaper, so a long success ends too. */
    if (account->gain_ns >= 0 && account->direct_ns < MAX_DIRECT_NS)
        return;
    /* One loss may be chance, so it takes several in a row to put the next trial far off. */
    series->trial_at_ns =
        account->direct_ns > series->trial_at_ns ? TRIAL_NS : 2 * series->trial_at_ns;
    series->trial_at_ns = MAX(series->trial_at_ns, -PATIENCE * account->gain_ns);
    cfio_series_veto(series);
}

/* A file that began in the other way says nothing about the present one. */
void cfio_series_note(struct cfio_series *series, struct cfio_series_sample sample)
{
    if (series && sample.was_direct == series->is_direct)
        (sample.was_direct ? note_direct : note_forwarded)(series, sample);
}
