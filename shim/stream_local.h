/*
 * A single rank's stream of extents is *local* while its series is direct (shim/series.h). It then
 * has no owner: the client makes the writes on a descriptor of its own, and holds the file, so that
 * any other stream's writes land before they return. It can change sides before any write.
 *
 * The real library is not used for this, because it may fill the gaps of a strided write with what
 * it read a moment before, over the bytes of a server. Everything here needs the outbox's lock.
 */
#pragma once

#include "shim/stream_state.h"

/* Makes a new stream local, if its series is direct. Returns whether it did. */
bool cfio_local_begin(struct cfio_stream *stream);

/* Chooses the side for a write, and returns whether that is the local one. */
bool cfio_local_takes(struct cfio_stream *stream, int64_t bytes);

void cfio_local_write(struct cfio_stream *stream, struct cfio_cursor *file, int64_t bytes,
                      cfio_fill_fn *fill, void *context);

int64_t cfio_local_size(struct cfio_stream *stream);

/* Returns false if the stream is not local, or is so no longer. */
bool cfio_local_resize(struct cfio_stream *stream, int64_t size);

/* The client's part of any commit of a stream that is local, or has been. */
void cfio_local_commit(struct cfio_stream *stream, unsigned flags);
