/* Whether a conversion can give NC_ERANGE, without doing it. */
#pragma once

#include "common/base.h"

#include <netcdf.h>

/* A test on the bits of values. It uses no floating point, so it neither traps nor sets flags. */
struct cfio_nc_range {
    bool (*holds)(const struct cfio_nc_range *range, const void *values, size_t count);
    uint64_t low, high;
};

/*
 * The test for values of one numeric type that go into another; `holds` is null if all of them
 * fit. A value that passes is in range for every format. A few next to the limits fail although
 * the library may take them.
 */
struct cfio_nc_range cfio_nc_range_of(nc_type from, nc_type to);
