/* The owner's side of streams: turns the loop's messages into tasks, and answers what it can. */
#pragma once

#include "server/queue.h"

void cfio_owner_handle(struct cfio_caller *caller, const struct cfio_message *message);

/* These two are for the worker that has taken the stream's file, under cfio_queue_lock. */

/* Keeps the stream's first failure, and alerts its writers. */
void cfio_owner_fail(struct cfio_owned *stream, int failure);

/* Frees a stream whose descriptor has been closed. */
void cfio_owner_free(struct cfio_owned *stream);
