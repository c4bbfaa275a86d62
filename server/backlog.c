#include "server/backlog.h"

#include "common/base.h"

#include <pthread.h>

/* The cost of a byte is taken from about this many of the latest. */
#define SAMPLE_BYTES (256 * CFIO_MIB)

#define TOLERATED_NS (CFIO_NS_PER_S / 2)

/* A gap between records that is shorter than these is no computing, or no new output step. */
#define PAUSE_NS (10 * CFIO_NS_PER_MS)
#define REST_NS  (100 * CFIO_NS_PER_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cfio_work queued;
static uint64_t sample_bytes;
static int64_t sample_ns;
static int64_t last_record_ns;

/* Of the present busy spell. */
static int first_client = -1;
static bool is_shared;
static int64_t rest_before_ns;

void cfio_backlog_add(int client, struct cfio_work work, int64_t now_ns)
{
    pthread_mutex_lock(&lock);
    if (first_client < 0 || (!queued.bytes && now_ns - last_record_ns > REST_NS)) {
        first_client = client;
        is_shared = false;
        rest_before_ns = now_ns - last_record_ns;
    }
    is_shared |= client != first_client;
    queued.bytes += work.bytes;
    queued.foreseen_ns += work.foreseen_ns;
    last_record_ns = now_ns;
    pthread_mutex_unlock(&lock);
}

void cfio_backlog_done(struct cfio_work work, int64_t cpu_ns)
{
    pthread_mutex_lock(&lock);
    queued.bytes -= work.bytes;
    queued.foreseen_ns -= work.foreseen_ns;
    if (sample_bytes > SAMPLE_BYTES) {
        sample_bytes /= 2;
        sample_ns /= 2;
    }
    sample_bytes += work.bytes;
    sample_ns += cpu_ns;
    pthread_mutex_unlock(&lock);
}

/*
 * A backlog no longer than the model's last stretch of computing will be hidden by its next one.
 * A lone client that computes between its files has better uses for its core than helping.
 */
bool cfio_backlog_is_excessive(int client, int64_t now_ns)
{
    pthread_mutex_lock(&lock);
    double ns_per_byte = (double)sample_ns / (double)MAX(sample_bytes, 16 * CFIO_MIB);
    double queued_ns = MAX((double)queued.bytes * ns_per_byte, (double)queued.foreseen_ns);
    bool excessive = (is_shared || client != first_client || now_ns - last_record_ns < PAUSE_NS) &&
                     queued_ns > (double)MAX(rest_before_ns, TOLERATED_NS);
    pthread_mutex_unlock(&lock);
    return excessive;
}
