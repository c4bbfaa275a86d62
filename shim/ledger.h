/*
 * A client's questions to the ledger. They do not allocate, keep errno, may be called from any
 * thread with cfio_thread_inside raised, and do nothing unless the client is on. If what they wait
 * for has failed, and the program has not been told, the job stops and they never return.
 *
 * Files are named by inode number alone, since device numbers differ between hosts: a clash costs
 * only a wait. Only regular files of the effective user are ever forwarded, so others need no call.
 */
#pragma once

#include "common/base.h"

/* Take a mark before the stat that gives the inode for cfio_ledger_await_file. One load. */
uint64_t cfio_ledger_mark(void);

/* False if it is certain, without leaving the host, that the file has no stream. */
bool cfio_ledger_may_know(uint64_t inode);

/*
 * Waits until earlier writes to a file have landed. Returns whether the file may have changed
 * since the mark. For an unrelated file, on the ledger's host, this is two loads.
 */
bool cfio_ledger_await_file(uint64_t inode, uint64_t mark);

/*
 * The program has gained a descriptor, or a direct handle, of its own on a file. Waits for earlier
 * writes, and until the matching release, forwarded writes to the file wait for their landing.
 * For an unrelated file, on the ledger's host, neither takes a system call.
 */
void cfio_ledger_hold(uint64_t inode);
void cfio_ledger_release(uint64_t inode);

/* Waits until every commit made so far, on any rank, has landed. */
void cfio_ledger_await_commits(void);

/* Whether that would have to wait. */
bool cfio_ledger_has_pending_commits(void);

/* Waits until every write made so far, on any rank, has landed. */
void cfio_ledger_await_all(void);

/* True if it is certain, without leaving the host, that no forwarded file is open or landing. */
bool cfio_ledger_is_idle(void);

/* ---- For the client and its streams. These also work after MPI_Finalize. ---- */

struct cfio_message;

int cfio_ledger_connect(void);

/* See cfio_link_herald. */
void cfio_ledger_herald(void);

/* Sends a message, and waits for the reply. */
struct cfio_message cfio_ledger_call(const struct cfio_message *message);

/* A number that covers the commits so far, or zero if they have all landed. */
uint64_t cfio_ledger_horizon(void);

/* Sends a message that has no reply. It has its place in the ledger's order on return. */
void cfio_ledger_tell(const struct cfio_message *message);

/* Lands everything. A client that is `leaving` asks nothing further. */
void cfio_ledger_finalize(bool leaving);
