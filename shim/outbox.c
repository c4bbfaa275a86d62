#include "shim/outbox.h"

#include "common/copy.h"
#include "common/job.h"
#include "common/log.h"
#include "shim/client.h"
#include "shim/staging.h"

#include <errno.h>
#include <stdlib.h>
#include <utlist.h>

static struct cfio_channel_lock lock = CFIO_CHANNEL_LOCK_INITIALIZER;
static struct cfio_channel **by_server;
static struct cfio_channel *connected;
static pthread_t tender;
static _Atomic bool closing;

static void collect_releases(void)
{
    struct cfio_channel *channel;

    LL_FOREACH (connected, channel)
        if (channel->in_flight)
            cfio_channel_poll(channel, 0);
}

static void tend(void *unused)
{
    (void)unused;
    while (!closing) {
        if (cfio_staging_tend() || pthread_mutex_trylock(&lock.mutex))
            continue;
        /* A computing client reads no releases, yet its idle blocks may be wanted back. */
        collect_releases();
        cfio_staging_report();
        pthread_mutex_unlock(&lock.mutex);
    }
}

int cfio_outbox_open(void)
{
    by_server = calloc((size_t)cfio_job.servers, sizeof(struct cfio_channel *));
    if (!by_server)
        return -ENOMEM;
    int error = cfio_staging_open();
    return error ? error : cfio_thread_start(&tender, "cfio-staging", tend, NULL);
}

void cfio_outbox_close(void)
{
    struct cfio_channel *channel, *next;

    closing = true;
    cfio_staging_wind_down();
    pthread_join(tender, NULL);
    cfio_outbox_lock();
    LL_FOREACH_SAFE (connected, channel, next) {
        while (channel->in_flight)
            cfio_channel_poll(channel, -1);
        cfio_link_close(channel->link);
        by_server[channel->server] = NULL;
        free(channel);
    }
    connected = NULL;
    cfio_staging_report();
    cfio_staging_close();
    cfio_outbox_unlock();
}

void cfio_outbox_lock(void)
{
    cfio_channel_lock(&lock);
}

void cfio_outbox_unlock(void)
{
    cfio_channel_unlock(&lock);
}

struct cfio_channel *cfio_outbox_existing(int server)
{
    return by_server[server];
}

struct cfio_channel *cfio_outbox_channel(int server)
{
    struct cfio_channel *channel = by_server[server];

    if (channel)
        return channel;
    channel = calloc(1, sizeof *channel);
    if (!channel || cfio_channel_open(channel, server, CFIO_ROLE_DATA)) {
        cfio_client_land(CFIO_ENDING_JOB);
        cfio_fatal("cannot reach I/O server %d; earlier writes have landed", server);
    }
    LL_PREPEND(connected, channel);
    return by_server[server] = channel;
}

/* Links cannot be waited on together, so with several the wait on each is short. */
static void await_releases(void)
{
    struct cfio_channel *channel, *fullest = NULL;
    int busy = 0;

    LL_FOREACH (connected, channel) {
        if (!channel->in_flight)
            continue;
        if (channel->unhurried) {
            cfio_channel_send(channel, &CFIO_MESSAGE(CFIO_OP_HURRY));
            channel->unhurried = false;
        }
        if (!busy++ || channel->in_flight > fullest->in_flight)
            fullest = channel;
    }
    if (fullest)
        cfio_channel_poll(fullest, busy > 1 ? 1 : 100);
    LL_FOREACH (connected, channel)
        if (channel->in_flight)
            cfio_channel_settle(channel);
}

void *cfio_outbox_reserve(size_t min_bytes, size_t *bytes, struct cfio_file_stats *file)
{
    if (cfio_staging_runs_low(min_bytes))
        collect_releases();
    void *room = cfio_staging_reserve(min_bytes, bytes);
    if (room)
        return room;

    int64_t begin_ns = cfio_now_ns();
    cfio_staging_report();
    while (!(room = cfio_staging_reserve(min_bytes, bytes)))
        await_releases();
    cfio_stats_span(file, CFIO_SPAN_BUFFER, begin_ns);
    return room;
}

void cfio_outbox_publish(struct cfio_channel *channel, struct cfio_message *message, size_t bytes)
{
    cfio_copy_fence();
    message->piece.ref = cfio_staging_take(bytes);
    channel->in_flight++;
    channel->unhurried = true;
    cfio_channel_send(channel, message);
}
