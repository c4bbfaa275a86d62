/* What the carve decided, as one process sees it. */
#pragma once

#include "common/base.h"

struct cfio_address;

/* Counters that the clients of one host share. They start as zeros. */
struct cfio_host_pool {
    _Atomic uint64_t staging_bytes;
    _Atomic int64_t starved_at_ns; /* when a client last wanted more than the pool had left */
};

struct cfio_job {
    int clients;
    int servers;
    int client;       /* this process's rank among the clients, or -1 */
    int server;       /* its index among the servers, or -1; server 0 keeps the ledger */
    int home;         /* a client's nearest server */
    int host_clients; /* the clients on this host */
    struct cfio_host_pool *host_pool;     /* valid until cfio_client_finalize returns */
    const struct cfio_address *addresses; /* of each server */
};

/* MPI_Init fills this before it starts the client or the server. */
extern struct cfio_job cfio_job;
