/*
 * The way out of a client: its staging buffer and its channels to owners, under one lock.
 * A thread may wait while it holds the lock, because no server ever waits for a client.
 */
#pragma once

#include "common/stats.h"
#include "shim/channel.h"

int cfio_outbox_open(void);
void cfio_outbox_close(void);

void cfio_outbox_lock(void);
void cfio_outbox_unlock(void);

/* The rest need the lock. */

/* Connects on first use. */
struct cfio_channel *cfio_outbox_channel(int server);

/* Null if the channel has not been used. */
struct cfio_channel *cfio_outbox_existing(int server);

/* Like cfio_staging_reserve, but waits for room, and counts that wait against `file`. */
void *cfio_outbox_reserve(size_t min_bytes, size_t *bytes, struct cfio_file_stats *file);

/* Sends `message` with the first `bytes` of the reserved room as its piece. */
void cfio_outbox_publish(struct cfio_channel *channel, struct cfio_message *message, size_t bytes);
