/*
 * A lead owner's part in a commit: it keeps the pending marker until every owner has done the
 * commit, and then tells the ledger. Only the loop calls these.
 */
#pragma once

#include "rdma/wire.h"

/*
 * Starts a commit, and marks the file open as `fd`, unless that is negative. Returns false if the
 * marker cannot be made, in which case the commit must not return before it has landed.
 */
bool cfio_lead_begin(uint64_t commit, const struct cfio_plan *plan, int fd);

/* Fills that marker in, which the client need not wait for. */
void cfio_lead_sign(uint64_t commit);

/* Takes CFIO_OP_PART and CFIO_OP_FORGIVEN. */
void cfio_lead_handle(const struct cfio_message *message);

/* Keeps the markers' heartbeat. Returns how soon to call it again, or -1 if there are none. */
int cfio_lead_beat(void);
