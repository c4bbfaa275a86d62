/* How much memory a call's pointers stand for. Both ends ask their dataset, and must agree. */
#pragma once

#include "common/netcdf/call.h"

struct cfio_nc_extent {
    nc_type type;
    size_t count;
};

/*
 * Measures one argument that is not null. Those before it must be in place. Where the library
 * would refuse the call before it touched the memory, the count is zero or the type is invalid.
 */
struct cfio_nc_extent cfio_nc_measure(struct cfio_nc_target target, const struct cfio_nc_call *call,
                                      int position);

/* The type that a put or a get has in memory. */
static inline nc_type cfio_nc_memory_type(nc_type requested, nc_type in_file)
{
    return requested == NC_NAT || requested >= NC_FIRSTUSERTYPEID ? in_file : requested;
}

/* A product that stays at SIZE_MAX instead of wrapping. */
static inline size_t cfio_nc_times(size_t a, size_t b)
{
    size_t product;

    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}
