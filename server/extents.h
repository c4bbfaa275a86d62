/* Writes a batch of pieces, window by window, fetching from staging only what each one needs. */
#pragma once

#include "server/queue.h"
#include "server/window.h"

struct cfio_extents; /* one worker's working memory */

struct cfio_extents *cfio_extents_new(struct cfio_hub *hub);

/* Releases every piece, whatever happens. Returns the first error. */
int cfio_extents_write(struct cfio_extents *extents, const struct cfio_sink *sink,
                       const struct cfio_task *batch);
