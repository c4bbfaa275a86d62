/*
 * The two file pointers of a forwarded file, in etypes. Forwarded writes move our copies, and the
 * real handle is brought up to date only when it is about to need them.
 */
#pragma once

#include "shim/pmpi/file.h"

/* Moves the individual pointer on, and returns where it was. */
int64_t cfio_pointer_advance(struct cfio_file *file, int64_t etypes);

/* Before a real call that reads or moves the individual pointer. */
void cfio_pointer_lend(struct cfio_file *file);

/* After a real call that has put it in a known place. */
void cfio_pointer_set(struct cfio_file *file, int64_t etypes);

/* Moves the shared pointer on, and returns where it was. */
int64_t cfio_shared_pointer_advance(struct cfio_file *file, int64_t etypes);

/* The same, collectively, in the order of the ranks. No rank leaves before all have entered. */
int64_t cfio_shared_pointer_advance_ordered(struct cfio_file *file, int64_t etypes);

/* Collective, before a real call that uses the shared pointer, if any rank has moved it. */
void cfio_shared_pointer_lend(struct cfio_file *file);

/* Copies it from the real handle. One rank calls this, while the others are kept waiting. */
void cfio_shared_pointer_take(struct cfio_file *file);

/* Collective, after a real call that may have moved it. */
void cfio_shared_pointer_take_all(struct cfio_file *file);
