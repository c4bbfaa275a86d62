/*
 * A client's link to one server, speaking the wire format. One thread at a time may use it.
 * A lost server ends the process with a message, so nothing here returns an error.
 */
#pragma once

#include "rdma/wire.h"

#include <pthread.h>

struct cfio_channel {
    struct cfio_link *link;
    int server;
    uint64_t alerts;  /* see CFIO_OP_ALERT */
    size_t in_flight; /* pieces that the server has not released */
    bool unsettled;
    bool unhurried;            /* pieces were sent after the last CFIO_OP_HURRY */
    struct cfio_message *owed; /* where the next reply goes, whichever thread receives it */
    struct cfio_packet received;
    struct cfio_channel *next;
};

/* Prints the cause of a failure. */
int cfio_channel_open(struct cfio_channel *channel, int server, enum cfio_link_role role);

/* A tail, if any, follows `message` in memory. */
void cfio_channel_send(struct cfio_channel *channel, const struct cfio_message *message);

/* Gives what was sent its place in the server's order, and takes the notices sent before that. */
void cfio_channel_settle(struct cfio_channel *channel);

/* Takes the notices that have come, waiting up to `timeout_ms` for the first. */
void cfio_channel_poll(struct cfio_channel *channel, int timeout_ms);

/* Waits for the next reply or answer, which stays valid until the channel is used again. */
const struct cfio_message *cfio_channel_receive(struct cfio_channel *channel);

/* The same, but returns null as soon as `wake_fd` is readable. */
const struct cfio_message *cfio_channel_watch(struct cfio_channel *channel, int wake_fd);

/* Sends, and waits for the reply. */
const struct cfio_message *cfio_channel_call(struct cfio_channel *channel,
                                             const struct cfio_message *message);

/*
 * The two halves of a call that the server answers at once. Other threads may use the channel in
 * between. `reply` is valid after the second.
 */
void cfio_channel_begin_call(struct cfio_channel *channel, const struct cfio_message *message,
                             struct cfio_message *reply);
void cfio_channel_end_call(struct cfio_channel *channel);

/* Guards channels that the program's threads share. Its holder cannot be cancelled. */
struct cfio_channel_lock {
    pthread_mutex_t mutex;
    int cancel_state;
};

#define CFIO_CHANNEL_LOCK_INITIALIZER                                                              \
    {                                                                                              \
        .mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP                                           \
    }

void cfio_channel_lock(struct cfio_channel_lock *lock);
void cfio_channel_unlock(struct cfio_channel_lock *lock);
