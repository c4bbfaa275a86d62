/*
 * Carries this server's messages to servers, itself included. It has its own thread, so two loops
 * never wait for each other. Each message has been handled before the next one leaves.
 */
#pragma once

#include "rdma/wire.h"

#define CFIO_LEDGER_SERVER 0

int cfio_courier_start(void);

/* Copies the message and its tail, and never waits. Any thread may call it, under any lock. */
void cfio_courier_post(int server, const struct cfio_message *message);

/* Posts to every server. The ledger's gets it last. */
void cfio_courier_broadcast(const struct cfio_message *message);

/* Makes a link now, so that `server` notices if this one dies. */
void cfio_courier_greet(int server);
