/*
 * Whether the replay thread keeps up. Many ranks that each compress a file can outrun their one
 * server; past that point a new file is better written by its own rank. Thread-safe.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Some records: their size, and the time that their client foresees apart from that. */
struct cfio_work {
    uint64_t bytes;
    uint64_t foreseen_ns;
};

/* `now_ns` counts from the start of the job. */
void cfio_backlog_add(int client, struct cfio_work work, int64_t now_ns);

/* `cpu_ns` leaves out waiting for storage, which a client would have to do as well. */
void cfio_backlog_done(struct cfio_work work, int64_t cpu_ns);

bool cfio_backlog_is_excessive(int client, int64_t now_ns);
