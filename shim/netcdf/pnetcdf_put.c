/*
 * ncmpi_put_vara* in one pass over the data, where PnetCDF would make three: it swaps the bytes of
 * the buffer, writes it, and swaps them back. Doubles for a float variable take a pass more, which
 * checks their range.
 *
 * The real call is still made, for the last value of the slab alone. So it is PnetCDF that checks
 * the mode, makes the collective calls and counts the records, and ranks need not agree on taking
 * this path. When that value reaches MPI-IO, the whole slab is forwarded in its place.
 */
#include "shim/netcdf/pnetcdf_open.h"
#include "shim/netcdf/range.h"
#include "shim/pmpi/file_access.h"

#include <pnetcdf.h>

#define MAX_RANK 16

struct put {
    int ncid, varid;
    const MPI_Offset *start, *count;
    const void *buffer;

    struct cfio_file *file;
    int rank;
    MPI_Datatype element; /* of the values in memory */
    int64_t width;        /* of those in the file */
    MPI_Offset last[MAX_RANK], ones[MAX_RANK];
    const struct cfio_datatype *memory;
    struct cfio_pattern slab;
    struct cfio_source source;
    struct cfio_stand_in stand_in;
};

/* Single bytes are not swapped, so PnetCDF makes no extra pass over them. */
static bool find_element(struct put *put, nc_type type)
{
    const struct {
        nc_type type;
        MPI_Datatype element;
        int64_t width;
    } types[] = {
        {NC_SHORT, MPI_SHORT, 2},
        {NC_USHORT, MPI_UNSIGNED_SHORT, 2},
        {NC_INT, MPI_INT, 4},
        {NC_UINT, MPI_UNSIGNED, 4},
        {NC_INT64, MPI_LONG_LONG_INT, 8},
        {NC_UINT64, MPI_UNSIGNED_LONG_LONG, 8},
        {NC_FLOAT, MPI_FLOAT, 4},
        {NC_DOUBLE, MPI_DOUBLE, 8},
    };

    for (size_t i = 0; i < CFIO_COUNT(types); i++) {
        if (types[i].type == type) {
            put->element = types[i].element;
            put->width = types[i].width;
            return true;
        }
    }
    return false;
}

/* Repeats the slab along one more dimension, whose indices are `stride` bytes apart. */
static bool add_dimension(struct put *put, int index, int64_t length, int64_t stride)
{
    MPI_Offset start = put->start[index], count = put->count[index];
    struct cfio_pattern outer = {0};

    if (start < 0 || count <= 0 || count > length - start || stride <= 0 ||
        start + count > CFIO_PATTERN_MAX / stride || count > INT_MAX / put->slab.size)
        return false;
    int error = cfio_pattern_add_copies(&outer, &put->slab, start * stride, count, stride);

    cfio_pattern_clear(&put->slab);
    put->slab = outer;
    put->last[index] = start + count - 1;
    put->ones[index] = 1;
    return !error;
}

/* Refuses what some release of PnetCDF might refuse: anything out of bounds or past 2 GiB. */
static bool make_slab(struct put *put)
{
    int dimids[MAX_RANK], unlimited;
    MPI_Offset length, stride = put->width;

    if (CFIO_REAL(ncmpi_inq_vardimid)(put->ncid, put->varid, dimids) != NC_NOERR ||
        CFIO_REAL(ncmpi_inq_unlimdim)(put->ncid, &unlimited) != NC_NOERR ||
        cfio_pattern_add(&put->slab, (struct cfio_run){0, put->width, 1, 0}) != 0)
        return false;
    for (int i = put->rank - 1; i >= 0; i--) {
        length = INT_MAX;
        int status = dimids[i] == unlimited
                         ? CFIO_REAL(ncmpi_inq_recsize)(put->ncid, &stride)
                         : CFIO_REAL(ncmpi_inq_dimlen)(put->ncid, dimids[i], &length);

        if (status != NC_NOERR || !add_dimension(put, i, length, stride) ||
            (i > 0 && __builtin_mul_overflow(stride, length, &stride)))
            return false;
    }
    const struct cfio_run *last = &put->slab.runs[put->slab.run_count - 1];

    return cfio_pattern_finish(&put->slab, cfio_run_end(last)) == 0;
}

/* What becomes of a value that is out of range depends on how PnetCDF was built. */
static bool doubles_fit(struct cfio_cursor memory, int64_t bytes)
{
    struct cfio_nc_range range = cfio_nc_range_of(NC_DOUBLE, NC_FLOAT);

    while (bytes > 0) {
        struct cfio_run run = cfio_cursor_take(&memory, bytes, INT64_MAX);

        for (int64_t i = 0; i < run.count; i++)
            if (!range.holds(&range, (const void *)(intptr_t)(run.offset + i * run.stride),
                             (size_t)run.length / sizeof(double)))
                return false;
        bytes -= run.length * run.count;
    }
    return true;
}

/* A count of zero means as many values as the slab has, in a predefined type. */
static bool find_memory(struct put *put, MPI_Offset count, MPI_Datatype type)
{
    put->memory = cfio_datatype_get(type == MPI_DATATYPE_NULL ? put->element : type);
    if (!put->memory || !put->memory->is_flat || put->memory->size == 0)
        return false;
    bool narrows = put->element == MPI_FLOAT && put->memory->element == MPI_DOUBLE;
    int64_t bytes = put->slab.size * (narrows ? 2 : 1);

    if ((!narrows && put->memory->element != put->element) ||
        (count && (bytes % count != 0 || bytes / count != put->memory->size)))
        return false;
    put->element = put->memory->element;
    put->source = cfio_source_of(put->buffer, &put->memory->pattern, (size_t)put->width);
    put->source.narrows = narrows;
    return !narrows || (bytes <= INT_MAX && doubles_fit(put->source.memory, bytes));
}

static bool plan(struct put *put, MPI_Offset count, MPI_Datatype type)
{
    MPI_Offset origin;
    nc_type external;

    put->file = cfio_pnetcdf_file(put->ncid);
    /* The writes of a local stream are too small to be worth it. */
    if (!put->file || cfio_stream_is_local(put->file->stream) || !put->start || !put->count ||
        !put->buffer ||
        CFIO_REAL(ncmpi_inq_varndims)(put->ncid, put->varid, &put->rank) != NC_NOERR ||
        put->rank < 1 || put->rank > MAX_RANK ||
        CFIO_REAL(ncmpi_inq_vartype)(put->ncid, put->varid, &external) != NC_NOERR ||
        CFIO_REAL(ncmpi_inq_varoffset)(put->ncid, put->varid, &origin) != NC_NOERR ||
        !find_element(put, external) || !make_slab(put) || !find_memory(put, count, type))
        return false;
    put->stand_in = (struct cfio_stand_in){
        .offset = origin + put->slab.extent - put->width,
        .bytes = put->width,
        .origin = origin,
        .slab = &put->slab,
        .source = &put->source,
    };
    return true;
}

/* If this returns true, the caller puts the stand-in value instead of its own data. */
static bool begin_put(struct put *put, MPI_Offset count, MPI_Datatype type)
{
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || !plan(put, count, type))
        return false;
    cfio_stand_in = &put->stand_in;
    return true;
}

static int end_put(struct put *put, int status)
{
    cfio_stand_in = NULL;
    /* The value was written directly, as through a second handle that has stepped aside. */
    if (put->stand_in.slab && !put->stand_in.is_done && status == NC_NOERR) {
        int64_t begin_ns = cfio_call_begin();

        status = cfio_stand_in_write(&put->stand_in, put->file) ? NC_EWRITE : NC_NOERR;
        cfio_call_end(begin_ns, put->file->stats);
    }
    if (put->stand_in.is_done && status == NC_NOERR)
        cfio_pnetcdf_count_unseen(put->ncid, put->slab.size - put->width);
    cfio_pattern_clear(&put->slab);
    cfio_datatype_put(put->memory);
    return status;
}

#define PUT(values)                                                                                \
    {                                                                                              \
        .ncid = ncid, .varid = varid, .start = start, .count = count, .buffer = (values)           \
    }

/* clang-format off */
#define WRAP_TYPED(name, type, element)                                                            \
    CFIO_EXPORT int name(int ncid, int varid, const MPI_Offset *start, const MPI_Offset *count,    \
                         const type *values)                                                       \
    {                                                                                              \
        struct put put = PUT(values);                                                              \
        type zero = 0;                                                                             \
                                                                                                   \
        return end_put(&put, begin_put(&put, 0, element)                                           \
                                 ? CFIO_REAL(name)(ncid, varid, put.last, put.ones, &zero)         \
                                 : CFIO_REAL(name)(ncid, varid, start, count, values));            \
    }

#define WRAP_BOTH_MODES(suffix, type, element)                                                     \
    WRAP_TYPED(ncmpi_put_vara_##suffix, type, element)                                             \
    WRAP_TYPED(ncmpi_put_vara_##suffix##_all, type, element)

WRAP_BOTH_MODES(short, short, MPI_SHORT)
WRAP_BOTH_MODES(ushort, unsigned short, MPI_UNSIGNED_SHORT)
WRAP_BOTH_MODES(int, int, MPI_INT)
WRAP_BOTH_MODES(uint, unsigned, MPI_UNSIGNED)
WRAP_BOTH_MODES(longlong, long long, MPI_LONG_LONG_INT)
WRAP_BOTH_MODES(ulonglong, unsigned long long, MPI_UNSIGNED_LONG_LONG)
WRAP_BOTH_MODES(float, float, MPI_FLOAT)
WRAP_BOTH_MODES(double, double, MPI_DOUBLE)

/* With MPI_DATATYPE_NULL the buffer has the variable's type, and its count is ignored. */
#define WRAP_FLEXIBLE(name)                                                                        \
    CFIO_EXPORT int name(int ncid, int varid, const MPI_Offset *start, const MPI_Offset *count,    \
                         const void *values, MPI_Offset copies, MPI_Datatype type)                 \
    {                                                                                              \
        struct put put = PUT(values);                                                              \
        bool is_typed = type != MPI_DATATYPE_NULL;                                                 \
        int64_t zero = 0;                                                                          \
                                                                                                   \
        return end_put(&put,                                                                       \
                       (!is_typed || copies > 0) && begin_put(&put, is_typed ? copies : 0, type)   \
                           ? CFIO_REAL(name)(ncid, varid, put.last, put.ones, &zero, 1, put.element) \
                           : CFIO_REAL(name)(ncid, varid, start, count, values, copies, type));    \
    }

WRAP_FLEXIBLE(ncmpi_put_vara)
WRAP_FLEXIBLE(ncmpi_put_vara_all)
/* clang-format on */
