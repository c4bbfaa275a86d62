/* The view of a forwarded file: where the bytes of a write go. */
#pragma once

#include "shim/pmpi/file.h"
#include "shim/pmpi/file_source.h"

/* Whether `bytes` at `offset` etypes into the view lie at offsets that we can compute. */
bool cfio_view_reaches(const struct cfio_view *view, int64_t offset, int64_t bytes);

/* Forwards such a write. Returns the stream's failure. */
int cfio_view_write(struct cfio_file *file, int64_t offset, int64_t bytes,
                    struct cfio_source *source);
