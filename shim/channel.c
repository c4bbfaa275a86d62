#include "shim/channel.h"

#include "common/job.h"
#include "common/log.h"
#include "shim/client.h"
#include "shim/staging.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void lose_server(const struct cfio_channel *channel, int error)
{
    errno = -error;
    cfio_fatal("lost I/O server %d (%m); stopping the job. A file with a .cfio-pending marker "
               "beside it is unfinished",
               channel->server);
}

static void take_releases(struct cfio_channel *channel)
{
    const struct cfio_packet *packet = &channel->received;

    for (size_t at = 0; at < packet->message.tail_bytes; at += sizeof(uint64_t)) {
        uint64_t offset;

        memcpy(&offset, packet->tail + at, sizeof offset);
        if (!channel->in_flight || !cfio_staging_release(offset))
            lose_server(channel, -EPROTO);
        channel->in_flight--;
    }
}

/* Takes the result of a receive. Handles a notice, and returns any other message. */
static const struct cfio_message *accept_received(struct cfio_channel *channel, int length)
{
    if (length < 0)
        lose_server(channel, length);
    const struct cfio_message *message =
        cfio_wire_decode(&channel->received, (size_t)length, CFIO_ROLE_REPLIES, cfio_job.servers);
    if (!message)
        lose_server(channel, -EPROTO);

    switch (message->op) {
    case CFIO_OP_RELEASE:
        take_releases(channel);
        return NULL;
    case CFIO_OP_ALERT:
        channel->alerts = message->id;
        return NULL;
    case CFIO_OP_STOPPED:
        cfio_exit_now(EXIT_FAILURE);
    default:
        if (!channel->owed)
            return message;
        *channel->owed = *message;
        channel->owed = NULL;
        return NULL;
    }
}

int cfio_channel_open(struct cfio_channel *channel, int server, enum cfio_link_role role)
{
    int error =
        cfio_link_connect(&cfio_job.addresses[server], role == CFIO_ROLE_DATA, &channel->link);

    if (error)
        return error;
    channel->server = server;
    cfio_channel_call(channel,
                      &CFIO_MESSAGE(CFIO_OP_HELLO, .flags = role, .value = cfio_job.client));
    return 0;
}

void cfio_channel_send(struct cfio_channel *channel, const struct cfio_message *message)
{
    int error = cfio_link_send(channel->link, message, cfio_wire_bytes(message));

    if (error)
        lose_server(channel, error);
    channel->unsettled = true;
}

void cfio_channel_settle(struct cfio_channel *channel)
{
    int error = channel->unsettled ? cfio_link_settle(channel->link) : 0;

    if (error)
        lose_server(channel, error);
    channel->unsettled = false;
    cfio_channel_poll(channel, 0);
}

void cfio_channel_poll(struct cfio_channel *channel, int timeout_ms)
{
    for (;; timeout_ms = 0) {
        int length = cfio_link_receive(channel->link, &channel->received, timeout_ms);

        if (length == -EAGAIN)
            return;
        if (accept_received(channel, length))
            lose_server(channel, -EPROTO);
    }
}

const struct cfio_message *cfio_channel_receive(struct cfio_channel *channel)
{
    const struct cfio_message *message = NULL;

    while (!message)
        message =
            accept_received(channel, cfio_link_receive_reply(channel->link, &channel->received));
    channel->unsettled = false; /* The server has handled everything up to the request. */
    return message;
}

const struct cfio_message *cfio_channel_watch(struct cfio_channel *channel, int wake_fd)
{
    const struct cfio_message *message = NULL;

    while (!message) {
        int length = cfio_link_watch(channel->link, &channel->received, wake_fd);

        if (length == -EINTR)
            break;
        message = accept_received(channel, length);
    }
    return message;
}

const struct cfio_message *cfio_channel_call(struct cfio_channel *channel,
                                             const struct cfio_message *message)
{
    cfio_channel_send(channel, message);
    return cfio_channel_receive(channel);
}

void cfio_channel_begin_call(struct cfio_channel *channel, const struct cfio_message *message,
                             struct cfio_message *reply)
{
    cfio_channel_end_call(channel);
    cfio_channel_send(channel, message);
    channel->owed = reply;
}

void cfio_channel_end_call(struct cfio_channel *channel)
{
    while (channel->owed)
        accept_received(channel, cfio_link_receive_reply(channel->link, &channel->received));
}

void cfio_channel_lock(struct cfio_channel_lock *lock)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (pthread_mutex_lock(&lock->mutex) == EDEADLK) {
        cfio_client_land(CFIO_ENDING_JOB);
        cfio_fatal("a signal handler made an output call while it interrupted another; earlier "
                   "writes have landed. Let the handler set a flag instead");
    }
    lock->cancel_state = cancel_state;
}

void cfio_channel_unlock(struct cfio_channel_lock *lock)
{
    int cancel_state = lock->cancel_state;

    pthread_mutex_unlock(&lock->mutex);
    pthread_setcancelstate(cancel_state, &cancel_state);
}
