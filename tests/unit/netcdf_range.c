// sources: shim/netcdf/range.c
#include "common/netcdf/values.h"
#include "shim/netcdf/range.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define COUNT 150 /* two batches and a remainder */

static const struct type {
    nc_type id;
    long double low, high;
} types[] = {
    {NC_BYTE, INT8_MIN, INT8_MAX},    {NC_UBYTE, 0, UINT8_MAX},       {NC_USHORT, 0, UINT16_MAX},
    {NC_SHORT, INT16_MIN, INT16_MAX}, {NC_INT, INT32_MIN, INT32_MAX}, {NC_UINT, 0, UINT32_MAX},
    {NC_INT64, INT64_MIN, INT64_MAX}, {NC_UINT64, 0, UINT64_MAX},     {NC_FLOAT, -FLT_MAX, FLT_MAX},
    {NC_DOUBLE, -DBL_MAX, DBL_MAX},
};

static bool is_real(const struct type *type)
{
    return type->id == NC_FLOAT || type->id == NC_DOUBLE;
}

/* Stores the nearest value of a type, and returns it. */
static long double store(const struct type *type, long double value, void *to)
{
    if (type->id == NC_FLOAT)
        return *(float *)to = (float)value;
    if (type->id == NC_DOUBLE)
        return *(double *)to = (double)value;
    value = fminl(fmaxl(truncl(value), type->low), type->high);
    uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;

    switch (cfio_nc_atomic_bytes(type->id)) {
    case 1:
        *(uint8_t *)to = (uint8_t)bits;
        break;
    case 2:
        *(uint16_t *)to = (uint16_t)bits;
        break;
    case 4:
        *(uint32_t *)to = (uint32_t)bits;
        break;
    default:
        *(uint64_t *)to = bits;
    }
    return value;
}

static void check(const struct type *from, const struct type *to, long double wanted)
{
    static size_t place;
    uint64_t values[COUNT] = {0};
    struct cfio_nc_range range = cfio_nc_range_of(from->id, to->id);
    long double value =
        store(from, wanted, (char *)values + place++ % COUNT * cfio_nc_atomic_bytes(from->id));
    bool fits = isnan(value) ? is_real(to) : value >= to->low && value <= to->high;

    feclearexcept(FE_ALL_EXCEPT);
    bool passes = !range.holds || range.holds(&range, values, COUNT);
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
    if (passes != fits)
        fail_msg("%Lg from type %d to type %d", value, from->id, to->id);
}

static void agrees_with_arithmetic_around_every_limit(void **state)
{
    static const long double steps[] = {0, 0.5L, 1, 2, 200, 3000};
    static const long double factors[] = {1, 1 - 0x1p-53L, 1 + 0x1p-52L, 1 - 0x1p-24L,
                                          1 + 0x1p-23L};

    (void)state;
    for (const struct type *from = types; from < types + CFIO_COUNT(types); from++)
        for (const struct type *to = types; to < types + CFIO_COUNT(types); to++) {
            if (from == to)
                continue;
            for (size_t i = 0; i < CFIO_COUNT(steps) * CFIO_COUNT(factors) * 4; i++) {
                long double step = steps[i / 4 % CFIO_COUNT(steps)] * (i & 1 ? 1 : -1);

                check(from, to,
                      (i & 2 ? to->low : to->high) * factors[i / 4 / CFIO_COUNT(steps)] + step);
            }
            check(from, to, NAN);
            check(from, to, INFINITY);
            check(from, to, -INFINITY);
        }
}

static void takes_a_signalling_nan_with_traps_on(void **state)
{
    uint64_t values[COUNT] = {[3] = 0x7ff4000000000000, [COUNT - 1] = 0xfff0000000000001};
    struct cfio_nc_range to_float = cfio_nc_range_of(NC_DOUBLE, NC_FLOAT);
    struct cfio_nc_range to_int = cfio_nc_range_of(NC_DOUBLE, NC_INT);

    (void)state;
    feenableexcept(FE_ALL_EXCEPT);
    bool fits_float = to_float.holds(&to_float, values, COUNT);
    bool fits_int = to_int.holds(&to_int, values, COUNT);
    fedisableexcept(FE_ALL_EXCEPT);
    assert_true(fits_float);
    assert_false(fits_int);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_arithmetic_around_every_limit),
        cmocka_unit_test(takes_a_signalling_nan_with_traps_on),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
