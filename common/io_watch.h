/*
 * The storage errors that a real library meets on this thread, as the libc wrappers see them.
 * NetCDF ignores a failing close(2) of a classic file and crashes on that of a NetCDF-4 file,
 * and HDF5 turns every cause into one code.
 */
#pragma once

#include "common/base.h"

void cfio_io_watch_begin(void);

/* Returns the first such errno value since the begin, or else the library's `status`. */
int cfio_io_watch_end(int status);

/* For a wrapper whose write or close of `fd` has failed. Returns whether the watch took the error.
 */
bool cfio_io_watch_report(int fd);
