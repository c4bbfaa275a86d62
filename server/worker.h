/* The threads that do the tasks in the queues, and so all the waiting for storage. */
#pragma once

#include "rdma/link.h"

int cfio_workers_start(struct cfio_hub *hub);
