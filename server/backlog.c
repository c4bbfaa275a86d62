#include "server/backlog.h"

#include "common/base.h"

#include <pthread.h>

/* The cost of a byte is taken from about this many of the latest. */
#define SAMPLE_BYTES (256 * CFIO_MIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t queued_bytes;
static uint64_t sample_bytes;
static int64_t sample_ns;

/* Of the present busy spell. */
static int first_client;
static bool is_shared;
static int64_t rest_before_ns;

static int64_t idle_since_ns;

void cfio_backlog_add(int client, uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    if (!queued_bytes) {
        int64_t rest_ns = idle_since_ns ? cfio_now_ns() - idle_since_ns : 0;

        /* A pause between two records of one output step does not start a new spell. */
        if (!idle_since_ns || rest_ns > CFIO_NS_PER_S / 10) {
            first_client = client;
            is_shared = false;
            rest_before_ns = rest_ns;
        }
    }
    is_shared |= client != first_client;
    queued_bytes += bytes;
    pthread_mutex_unlock(&lock);
}

void cfio_backlog_done(uint64_t bytes, int64_t cpu_ns)
{
    pthread_mutex_lock(&lock);
    queued_bytes -= bytes;
    if (!queued_bytes)
        idle_since_ns = cfio_now_ns();
    if (sample_bytes > SAMPLE_BYTES) {
        sample_bytes /= 2;
        sample_ns /= 2;
    }
    sample_bytes += bytes;
    sample_ns += cpu_ns;
    pthread_mutex_unlock(&lock);
}

/*
 * A backlog no longer than the server's last rest will be hidden by the model's next stretch of
 * computing. One client alone cannot do better than its server, however far behind that is.
 */
bool cfio_backlog_is_excessive(int client)
{
    pthread_mutex_lock(&lock);
    double ns_per_byte = (double)sample_ns / (double)MAX(sample_bytes, 16 * CFIO_MIB);
    bool excessive =
        (is_shared || client != first_client) &&
        (double)queued_bytes * ns_per_byte > (double)MAX(rest_before_ns, CFIO_NS_PER_S);
    pthread_mutex_unlock(&lock);
    return excessive;
}
