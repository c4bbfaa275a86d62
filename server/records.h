/* Fetches a batch of records, hands them to the replay, and sends back its answers. */
#pragma once

#include "server/queue.h"

/* For the replay thread. Releases every record, whatever happens, and keeps the first failure. */
void cfio_records_apply(struct cfio_hub *hub, const struct cfio_task *batch, bool cancelled);
