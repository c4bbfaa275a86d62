/*
 * The contract of rdma/link.h, for any back end and without MPI. Each case is one process with a
 * hub and some with links, which keep in step through shared memory.
 */
#pragma once

#include "rdma/link.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/types.h>

#define CLIENTS_MAX 48

struct test_case {
    const char *name;
    int clients;
    void (*serve)(void); /* null: echo until all clients have returned */
    void (*visit)(int client);
    const char
        *only; /* the transports that it applies to; null: all; empty: it runs only by name */
};

/* Each ends with an empty case. */
extern const struct test_case message_cases[], fetch_cases[], death_cases[], stranger_cases[];

struct shared {
    struct cfio_address address;
    pid_t client_pids[CLIENTS_MAX];
    _Atomic int hub_is_open;
    _Atomic int step;
    _Atomic int returned; /* clients */
    _Atomic int deaths;   /* by die() */
};

extern struct shared *shared;
extern struct cfio_hub *hub; /* in the hub's process */
extern struct cfio_link_config config;

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition, 0))
#define EXPECT(call, expected)                                                                     \
    expect(__FILE__, __LINE__, #call " == " #expected, (long)(call), (long)(expected))

_Noreturn void fail(const char *file, int line, const char *what, long value);
void expect(const char *file, int line, const char *what, long value, long expected);

/* Waits until `shared->step` is at least that. */
void await_step(int step);

/* Ends this process by SIGKILL, which the case expects. */
_Noreturn void die(void);

bool is_shm(void);

struct cfio_link *connect_link(bool staging);

struct cfio_hub_event next_event(void);

/* Takes the next event, which must be a peer's last, and frees the peer. */
void expect_departure(void);

/* Returns each message to its sender, until that many clients have returned. */
void echo(int clients);

/* Sends a message to an echoing hub and checks the answer. */
void check_echo(struct cfio_link *link, size_t bytes, uint64_t seed);

/* Bytes that depend on the seed and on their position, which starts at `at`. */
void fill(void *memory, size_t bytes, uint64_t seed, uint64_t at);
bool is_filled(const void *memory, size_t bytes, uint64_t seed, uint64_t at);

/* Messages that carry their number, with lengths that vary up to the largest. */
size_t make_numbered(void *message, int number);
void check_numbered(const void *message, long bytes, int number);

uint64_t scramble(uint64_t value);
