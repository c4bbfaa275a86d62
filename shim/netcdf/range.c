#include "shim/netcdf/range.h"

#include "common/netcdf/values.h"

#include <string.h>

/* A loop with a fixed count and no branch is one that compilers vectorise at -O2. */
#define BATCH 64

#ifdef __x86_64__
#define VECTOR_CLONES __attribute__((target_clones("avx2", "default")))
#else
#define VECTOR_CLONES
#endif

/* Defines a test from `fault`, an expression of value, low and high that is zero if it passes. */
#define DEFINE_TEST(name, word, fault)                                                             \
    static inline word name##_fault(const char *at, word low, word high)                           \
    {                                                                                              \
        word value;                                                                                \
                                                                                                   \
        memcpy(&value, at, sizeof value);                                                          \
        return (word)(fault);                                                                      \
    }                                                                                              \
                                                                                                   \
    VECTOR_CLONES static bool name(const struct cfio_nc_range *range, const void *values,          \
                                   size_t count)                                                   \
    {                                                                                              \
        word low = (word)range->low, high = (word)range->high, faults = 0;                         \
        const char *next = values;                                                                 \
                                                                                                   \
        for (; count >= BATCH; count -= BATCH, next += BATCH * sizeof(word))                       \
            for (size_t i = 0; i < BATCH; i++)                                                     \
                faults |= name##_fault(next + i * sizeof(word), low, high);                        \
        for (; count; count--, next += sizeof(word))                                               \
            faults |= name##_fault(next, low, high);                                               \
        return !faults;                                                                            \
    }

/* Integers: the range starts at `low`, and `high` is its size, a power of two, less one. */
DEFINE_TEST(holds_8, uint8_t, (value - low) & ~high)
DEFINE_TEST(holds_16, uint16_t, (value - low) & ~high)
DEFINE_TEST(holds_32, uint32_t, (value - low) & ~high)
DEFINE_TEST(holds_64, uint64_t, (value - low) & ~high)

/*
 * Reals: without its sign, a value's bits are ordered as its magnitude is. `low` and `high` are
 * the largest magnitudes on either side of zero, and a difference's top bit is a comparison.
 */
#define LIMIT(sign) (high ^ ((0 - (sign)) & (high ^ low)))
DEFINE_TEST(holds_float, uint32_t, (LIMIT(value >> 31) - (value & INT32_MAX)) >> 31)
DEFINE_TEST(holds_double, uint64_t, (LIMIT(value >> 63) - (value & INT64_MAX)) >> 63)

/* Between reals NaN passes: only magnitudes above `high` and below `low`, the first NaN, fail. */
DEFINE_TEST(holds_float_or_nan, uint32_t,
            ((high - (value & INT32_MAX)) & ((value & INT32_MAX) - low)) >> 31)
DEFINE_TEST(holds_double_or_nan, uint64_t,
            ((high - (value & INT64_MAX)) & ((value & INT64_MAX) - low)) >> 63)

#define FLOAT_INFINITY_BITS  UINT64_C(0x7f800000)
#define DOUBLE_INFINITY_BITS UINT64_C(0x7ff0000000000000)
#define FLOAT_MAX_AS_DOUBLE  UINT64_C(0x47efffffe0000000)

static bool is_real(nc_type type)
{
    return type == NC_FLOAT || type == NC_DOUBLE;
}

static bool is_signed(nc_type type)
{
    return type == NC_BYTE || type == NC_SHORT || type == NC_INT || type == NC_INT64;
}

/* The largest value of an integer type is 2 to this power, less one. */
static int magnitude_bits(nc_type type)
{
    return 8 * (int)cfio_nc_atomic_bytes(type) - is_signed(type);
}

static struct cfio_nc_range between_integers(nc_type from, nc_type to)
{
    int bits = MIN(magnitude_bits(from), magnitude_bits(to));
    bool has_negatives = is_signed(from) && is_signed(to);
    size_t bytes = cfio_nc_atomic_bytes(from);

    if (bits == magnitude_bits(from) && has_negatives == is_signed(from))
        return (struct cfio_nc_range){0};
    return (struct cfio_nc_range){
        .holds = bytes == 1   ? holds_8
                 : bytes == 2 ? holds_16
                 : bytes == 4 ? holds_32
                              : holds_64,
        .low = has_negatives ? 0 - (UINT64_C(1) << bits) : 0,
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): 7 to 63 bits
        .high = (UINT64_C(1) << (bits + has_negatives)) - 1,
    };
}

static struct cfio_nc_range real_to_integer(nc_type from, nc_type to)
{
    int fraction_bits = from == NC_FLOAT ? 23 : 52, bias = from == NC_FLOAT ? 127 : 1023;
    int bits = magnitude_bits(to);
    uint64_t power = (uint64_t)(bias + bits) << fraction_bits; /* the real 2^bits */

    return (struct cfio_nc_range){
        .holds = from == NC_FLOAT ? holds_float : holds_double,
        .low = is_signed(to) ? power : 0,
        /* 2^bits - 1, or else the nearest real below it. */
        .high = power - (UINT64_C(1) << MAX(fraction_bits + 1 - bits, 0)),
    };
}

struct cfio_nc_range cfio_nc_range_of(nc_type from, nc_type to)
{
    if (from == to || (!is_real(from) && is_real(to)))
        return (struct cfio_nc_range){0};
    if (!is_real(from))
        return between_integers(from, to);
    if (!is_real(to))
        return real_to_integer(from, to);
    if (from == NC_DOUBLE)
        return (struct cfio_nc_range){holds_double_or_nan, DOUBLE_INFINITY_BITS + 1,
                                      FLOAT_MAX_AS_DOUBLE};
    /* The classic formats refuse an infinite float even as a double. */
    return (struct cfio_nc_range){holds_float_or_nan, FLOAT_INFINITY_BITS + 1,
                                  FLOAT_INFINITY_BITS - 1};
}
