/*
 * Makes the real NetCDF calls of a replayed stream. One thread makes all of these calls.
 * They return zero or a failure, which is a NetCDF status (a positive one is an errno value).
 */
#pragma once

#include "common/base.h"

struct cfio_replay;

/* Where an answer goes. `bytes` gives the room and takes the length. */
struct cfio_answer {
    void *data;
    size_t bytes;
};

/*
 * Applies one record, which is aligned to 64 and not to be trusted. `*replay` is null before the
 * stream's first. `path` is the file's resolved absolute path. `answer` is null unless the client
 * asked; a status that goes back in the answer is no failure. Records still come after a failure.
 */
int cfio_replay_apply(struct cfio_replay **replay, const char *path, const void *record,
                      size_t bytes, struct cfio_answer *answer);

/* Makes the latest puts readable in the file, in case the launcher kills the job before the close.
 */
int cfio_replay_flush(struct cfio_replay *replay);

/* Closes the dataset if it is still open, as when its client died, and frees the state. */
int cfio_replay_end(struct cfio_replay *replay);

/* Words for a failure of either kind of stream. */
const char *cfio_replay_describe(int failure);
