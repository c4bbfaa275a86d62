#include "shim/netcdf/series.h"

#include <stdio.h>
#include <string.h>

/* A file counts if it takes this many calls, with little data and no work between them. */
#define MIN_CALLS          1000
#define MAX_BYTES_PER_CALL 512
#define MAX_NS_PER_CALL    5000

/* How long such files go on before a trial, and the most gain that is kept against a slow one. */
#define TRIAL_NS (50 * CFIO_NS_PER_MS)

/* Failed trials cost at most the inverse of this, as a share of the time. */
#define PATIENCE 20

static void after_forwarded(struct cfio_nc_series *series, struct cfio_nc_progress file)
{
    bool counts = file.calls >= MIN_CALLS && file.bytes / file.calls <= MAX_BYTES_PER_CALL &&
                  file.now_ns / (int64_t)file.calls <= MAX_NS_PER_CALL;

    series->forwarded_period_ns = file.now_ns;
    series->busy_ns = counts ? series->busy_ns + file.now_ns : 0;
    if (series->busy_ns < MAX(TRIAL_NS, -PATIENCE * series->gain_ns))
        return;
    series->is_direct = true;
    series->busy_ns = series->gain_ns = 0;
}

static void after_direct(struct cfio_nc_series *series, int64_t period_ns)
{
    series->gain_ns = MIN(series->gain_ns + series->forwarded_period_ns - period_ns, TRIAL_NS);
    series->is_direct = series->gain_ns >= 0;
}

bool cfio_nc_series_goes_direct(struct cfio_nc_series *series, const char *path,
                                struct cfio_nc_progress now)
{
    struct cfio_nc_progress file = {now.now_ns - series->last.now_ns,
                                    now.calls - series->last.calls, now.bytes - series->last.bytes};
    char name[sizeof series->name];

    snprintf(name, sizeof name, "%s", path);
    cfio_stats_fold_digits(name);
    if (strcmp(name, series->name) != 0) {
        *series = (struct cfio_nc_series){0};
        memcpy(series->name, name, sizeof name);
    } else if (series->is_direct) {
        after_direct(series, file.now_ns);
    } else {
        after_forwarded(series, file);
    }
    series->last = now;
    return series->is_direct;
}
