/* What a call on a path waits for. These keep errno, and do nothing unless the program calls. */
#pragma once

#include "shim/guard/scope.h"

/* Take this before a stat or an open, for the call that follows it. */
uint64_t cfio_order_mark(void);

/* After a stat: waits for that file, and returns whether the answer may be out of date. */
bool cfio_order_after_stat(struct cfio_place place, uint64_t mark, mode_t mode, uid_t owner,
                           uint64_t inode);

/* The same for a caller that has entered a scope. */
bool cfio_order_await_file(struct cfio_scope *scope, struct cfio_place place, uint64_t mark,
                           uint64_t inode);

/* Before an open that may create or change a file; `flags` are those of open(2). */
void cfio_order_before_open(int directory, const char *path, int flags);

/* Before what exists at `place` is changed or deleted. */
void cfio_order_before_change(struct cfio_place place);

/*
 * A wrapper of a library that clobbers a dataset through libc sets this around the library's call.
 * It is offered each unlink, and each truncate to zero; true means that it has taken the job over.
 */
extern CFIO_THREAD_LOCAL bool (*cfio_order_claim_clobber)(const char *path, bool unlinks);

/* Makes that offer. If the answer is false the caller goes on as for any other change. */
bool cfio_order_is_claimed(const char *path, bool unlinks);

/* Before a name is made. */
void cfio_order_before_create(struct cfio_place place);

/* Before `from` is renamed or linked to `to`. */
void cfio_order_before_move(struct cfio_place from, struct cfio_place to);

/* Before a process starts: it may read any file. */
void cfio_order_before_process(void);

/* Whether a directory entry was a pending marker, and has gone now that its commit has landed. */
bool cfio_order_outwait_marker(int directory, const char *name);
