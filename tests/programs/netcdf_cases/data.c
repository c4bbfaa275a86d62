#include "tests/programs/netcdf_cases/cases.h"

#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Odd, so that no cut keeps the parity of an index by luck. */
enum {
    NZ = 5,
    NY = 701,
    NX = 669,
    VALUES = NZ * NY * NX
};

static void show_sum(int ncid, int varid, double *values)
{
    uint64_t sum = 0, bits;

    CHECK(nc_get_var_double(ncid, varid, values));
    for (size_t i = 0; i < VALUES; i++) {
        memcpy(&bits, &values[i], sizeof bits);
        sum = sum * 1099511628211U + (bits ^ bits >> 29);
    }
    fprintf(results, "variable %d: %016llx\n", varid, (unsigned long long)sum);
}

/* Puts and gets that are larger than a piece, an answer and the buffer. */
void run_pieces(void)
{
    enum {
        PLAIN,
        CHUNKED,
        GROOMED,
        NARROW,
        VARIABLES
    };
    const size_t origin[] = {0, 0, 0}, shape[] = {NZ, NY, NX};
    double *values = malloc(VALUES * sizeof *values);
    int ncid, dimids[3];

    for (size_t i = 0; i < VALUES; i++)
        values[i] = (double)(i % 30011) / 7;
    CHECK(nc_create("pieces.nc", format_flags, &ncid));
    for (int d = 0; d < 3; d++)
        CHECK(nc_def_dim(ncid, (char[]){(char)('z' - d), 0}, shape[d], &dimids[d]));
    CHECK(nc_def_var(ncid, "plain", NC_DOUBLE, 3, dimids, NULL));
    CHECK(nc_def_var(ncid, "chunked", NC_FLOAT, 3, dimids, NULL));
    CHECK(nc_def_var(ncid, "groomed", NC_FLOAT, 3, dimids, NULL));
    CHECK(nc_def_var(ncid, "narrow", NC_SHORT, 3, dimids, NULL));
    if (is_netcdf4()) {
        CHECK(nc_def_var_chunking(ncid, CHUNKED, NC_CHUNKED, (size_t[]){3, 100, 128}));
        CHECK(nc_def_var_deflate(ncid, CHUNKED, 1, 1, 1));
        CHECK(nc_def_var_chunking(ncid, GROOMED, NC_CHUNKED, (size_t[]){1, 51, NX}));
        CHECK(nc_def_var_quantize(ncid, GROOMED, NC_QUANTIZE_BITGROOM, 2));
    }
    CHECK(nc_enddef(ncid));
    CHECK(nc_put_var_double(ncid, PLAIN, values));
    CHECK(nc_put_vara_double(ncid, CHUNKED, (size_t[]){1, 7, 3}, (size_t[]){4, 690, 660}, values));
    CHECK(nc_put_var_double(ncid, GROOMED, values));
    CHECK(nc_put_varm_double(ncid, PLAIN, origin, (size_t[]){1, 300, NX}, (ptrdiff_t[]){1, 2, 1},
                             (ptrdiff_t[]){0, NX + 2, 1}, values));
    values[VALUES / 2] = 1e6;
    SHOW(nc_put_var_double(ncid, NARROW, values));
    for (int varid = 0; varid < VARIABLES; varid++)
        show_sum(ncid, varid, values);
    CHECK(nc_close(ncid));

    CHECK(nc_open("pieces.nc", NC_NOWRITE, &ncid));
    for (int varid = 0; varid < VARIABLES; varid++)
        show_sum(ncid, varid, values);
    CHECK(nc_close(ncid));
    free(values);
}

/* Only what the library itself can take with traps on: the classic formats compare NaNs. */
void run_traps(void)
{
    const uint32_t signalling_nan = 0x7fa00000;
    const size_t start[] = {0, 0}, count[] = {1, 100};
    float floats[100] = {NAN, INFINITY, -INFINITY};
    double doubles[100] = {is_netcdf4() ? NAN : 0, 1e38};
    int ncid = create_history("traps.nc", 0);

    memcpy(&floats[70], &signalling_nan, sizeof signalling_nan);
    CHECK(nc_enddef(ncid));
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    CHECK(nc_put_vara_double(ncid, 0, (size_t[]){1, 0}, count, doubles));
    CHECK(nc_put_vara_float(ncid, 0, start, count, floats));
    CHECK(nc_close(ncid));
    fprintf(results, "traps %x\n", fedisableexcept(FE_ALL_EXCEPT));
}

/* Sizes that some formats refuse. Nothing is filled, and the files are aborted. */
void run_limits(void)
{
    const size_t lengths[] = {(size_t)3 << 28, (size_t)3 << 30, (size_t)1 << 40};

    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        int ncid = create_history("limits.nc", 0), dimid = 1;
        size_t length = 0;

        CHECK(nc_set_fill(ncid, NC_NOFILL, NULL));
        SHOW(nc_def_dim(ncid, "long", lengths[i], &dimid));
        SHOW(nc_inq_dimlen(ncid, 2, &length));
        fprintf(results, "length %zu\n", length);
        SHOW(nc_def_var(ncid, "first", NC_INT, 1, &dimid, NULL));
        SHOW(nc_def_var(ncid, "second", NC_INT, 1, &dimid, NULL));
        SHOW(nc_enddef(ncid));
        SHOW(nc_redef(ncid));
        SHOW(nc_abort(ncid));
        SHOW(remove("limits.nc"));
    }
    int ncid = create_history("history.nc", 0);

    CHECK(nc_enddef(ncid));
    put_record(ncid, 0);
    SHOW(nc_put_vara_int(ncid, 0, (size_t[]){0, 0}, (size_t[]){1, SIZE_MAX / 2}, &(int){0}));
    SHOW(nc_get_vara_int(ncid, 0, (size_t[]){0, 0}, (size_t[]){SIZE_MAX / 8, 1}, &(int){0}));
    CHECK(nc_close(ncid));
}

static void append(int ncid)
{
    const ptrdiff_t every_other[] = {1, 2}, backwards[] = {0, -1};
    const float values[] = {1, 2, NAN};
    size_t records;

    CHECK(nc_inq_dimlen(ncid, 0, &records));
    put_record(ncid, records);
    CHECK(
        nc_put_vars_float(ncid, 0, (size_t[]){records, 0}, (size_t[]){1, 3}, every_other, values));
    CHECK(nc_put_varm_float(ncid, 0, (size_t[]){records, 9}, (size_t[]){1, 3}, NULL, backwards,
                            &values[2]));
    CHECK(nc_put_vara_float(ncid, 0, (size_t[]){records, 0}, (size_t[]){1, 0}, values));
    SHOW(nc_enddef(ncid));
    SHOW(nc_inq_varid(ncid, "missing", &(int){0}));
    CHECK(nc_sync(ncid));
}

/* What models do all the time, and must be able to do while storage stands still. */
void run_habits(void)
{
    for (int attempt = 0; attempt < 2; attempt++)
        CHECK(nc_close(create_history("history.nc", 0)));
    int ncid, varid;

    for (int step = 0; step < 3; step++) {
        CHECK(nc_open("history.nc", NC_WRITE, &ncid));
        append(ncid);
        append(ncid);
        if (step < 2)
            CHECK(nc_close(ncid));
    }
    CHECK(nc_redef(ncid));
    SHOW(nc_redef(ncid));
    CHECK(nc_def_var(ncid, "late", NC_INT, 0, NULL, &varid));
    CHECK(nc_put_att_int(ncid, varid, "_FillValue", NC_INT, 1, &(int){-1}));
    CHECK(nc_enddef(ncid));
    CHECK(nc_put_var_int(ncid, varid, &(int){7}));
    CHECK(nc_close(ncid));
    puts("closed");
    fflush(stdout);
}
