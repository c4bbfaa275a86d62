/*
 * The definitions of the datasets that were closed last. A program that reopens one at once gets
 * its shadow from them, and need not wait until the file can be read.
 */
#pragma once

#include "shim/netcdf/dataset.h"

/* Adds the message of a change to the dataset's history. Null: its outcome was in doubt. */
void cfio_nc_recall_note(struct cfio_nc_dataset *dataset, const struct cfio_nc_call *call,
                         const void *message);

/* Takes over the history of a dataset that has been closed, if an open would find just that. */
void cfio_nc_recall_keep(struct cfio_nc_dataset *dataset);

struct cfio_nc_memory;

/* Takes what was kept of the stream with this id, if it was of this library and device. Or null. */
struct cfio_nc_memory *cfio_nc_recall_take(const struct cfio_nc_library *library, dev_t device,
                                           uint64_t stream);

int cfio_nc_recall_format(const struct cfio_nc_memory *memory);

/* Does what cfio_nc_mirror would once the file has landed. */
int cfio_nc_recall_restore(struct cfio_nc_dataset *dataset, const struct cfio_nc_memory *memory);

void cfio_nc_recall_free(struct cfio_nc_memory *memory);
