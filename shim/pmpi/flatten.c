#include "shim/pmpi/flatten.h"

#include "shim/pmpi/world.h"

#include <errno.h>
#include <stdlib.h>

/* The arguments of the constructor that made a datatype. */
struct recipe {
    int combiner;
    MPI_Count integer_count, address_count, large_count, type_count;
    int *integers;
    MPI_Aint *addresses;
    MPI_Count *larges; /* only from the large-count constructors */
    MPI_Datatype *types;
};

/* The predefined types that have been met. */
struct census {
    MPI_Datatype element;
    bool mixed;
};

static int flatten(MPI_Datatype type, struct cfio_pattern *pattern, struct census *census);

static struct recipe read_envelope(MPI_Datatype type)
{
    struct recipe recipe = {0};

#if MPI_VERSION >= 4
    CFIO_MPI(PMPI_Type_get_envelope_c, type, &recipe.integer_count, &recipe.address_count,
             &recipe.large_count, &recipe.type_count, &recipe.combiner);
#else
    int integers, addresses, types;

    CFIO_MPI(PMPI_Type_get_envelope, type, &integers, &addresses, &types, &recipe.combiner);
    recipe.integer_count = integers;
    recipe.address_count = addresses;
    recipe.type_count = types;
#endif
    return recipe;
}

static bool is_predefined(int combiner)
{
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

bool cfio_flatten_is_predefined(MPI_Datatype type)
{
    return is_predefined(read_envelope(type).combiner);
}

static int read_contents(MPI_Datatype type, struct recipe *recipe)
{
    recipe->integers = calloc((size_t)recipe->integer_count + 1, sizeof(int));
    recipe->addresses = calloc((size_t)recipe->address_count + 1, sizeof(MPI_Aint));
    recipe->larges = calloc((size_t)recipe->large_count + 1, sizeof(MPI_Count));
    recipe->types = calloc((size_t)recipe->type_count + 1, sizeof(MPI_Datatype));
    if (!recipe->integers || !recipe->addresses || !recipe->larges || !recipe->types) {
        recipe->type_count = 0;
        return -ENOMEM;
    }
#if MPI_VERSION >= 4
    CFIO_MPI(PMPI_Type_get_contents_c, type, recipe->integer_count, recipe->address_count,
             recipe->large_count, recipe->type_count, recipe->integers, recipe->addresses,
             recipe->larges, recipe->types);
#else
    CFIO_MPI(PMPI_Type_get_contents, type, (int)recipe->integer_count, (int)recipe->address_count,
             (int)recipe->type_count, recipe->integers, recipe->addresses, recipe->types);
#endif
    return 0;
}

static void free_contents(struct recipe *recipe)
{
    for (MPI_Count i = 0; i < recipe->type_count; i++)
        if (!cfio_flatten_is_predefined(recipe->types[i]))
            CFIO_MPI(PMPI_Type_free, &recipe->types[i]);
    free(recipe->integers);
    free(recipe->addresses);
    free(recipe->larges);
    free(recipe->types);
}

/* Except for the two array constructors, this numbering is the order of the arguments. */
static int64_t argument(const struct recipe *recipe, int64_t index)
{
    if (index < recipe->integer_count)
        return recipe->integers[index];
    index -= recipe->integer_count;
    if (index < recipe->address_count)
        return recipe->addresses[index];
    return recipe->larges[index - recipe->address_count];
}

/* Saturates, so that the builder refuses the result. */
static int64_t product(int64_t first, int64_t second)
{
    int64_t result;

    return __builtin_mul_overflow(first, second, &result) ? INT64_MAX : result;
}

/* Adds `count` blocks, `stride` bytes apart, of `length` consecutive copies of `part` each. */
static int add_blocks(struct cfio_pattern *pattern, const struct cfio_pattern *part, int64_t offset,
                      int64_t count, int64_t length, int64_t stride)
{
    struct cfio_pattern block = {0};
    int error = count > 0 ? cfio_pattern_add_copies(&block, part, 0, length, part->extent) : 0;

    if (!error)
        error = cfio_pattern_add_copies(pattern, &block, offset, count, stride);
    cfio_pattern_clear(&block);
    return error;
}

static int add_indexed(struct cfio_pattern *pattern, const struct cfio_pattern *part,
                       const struct recipe *recipe, bool equal_lengths, int64_t unit)
{
    int64_t count = argument(recipe, 0), offsets = equal_lengths ? 2 : 1 + count;
    int error = 0;

    for (int64_t i = 0; i < count && !error; i++)
        error = cfio_pattern_add_copies(pattern, part, product(argument(recipe, offsets + i), unit),
                                        argument(recipe, equal_lengths ? 1 : 1 + i), part->extent);
    return error;
}

static int add_struct(struct cfio_pattern *pattern, const struct recipe *recipe,
                      struct census *census)
{
    struct cfio_pattern part = {0};
    int64_t count = argument(recipe, 0);
    int error = 0;

    for (int64_t i = 0; i < count && !error; i++) {
        if (i == 0 || recipe->types[i] != recipe->types[i - 1]) {
            cfio_pattern_clear(&part);
            error = flatten(recipe->types[i], &part, census);
        }
        if (!error)
            error = cfio_pattern_add_copies(pattern, &part, argument(recipe, 1 + count + i),
                                            argument(recipe, 1 + i), part.extent);
    }
    cfio_pattern_clear(&part);
    return error;
}

/* Of `size` indices, blocks of `length` are taken every `period` from `first`, up to `end`. */
struct axis {
    int64_t size, first, length, period, end;
};

static struct axis subarray_axis(const struct recipe *recipe, int64_t rank, int64_t index)
{
    int64_t at = (recipe->large_count ? recipe->integer_count : 1) + index;
    int64_t length = argument(recipe, at + rank), first = argument(recipe, at + 2 * rank);

    return (struct axis){argument(recipe, at), first, length, MAX(length, 1), first + length};
}

static struct axis darray_axis(const struct recipe *recipe, int64_t rank, int64_t index)
{
    int64_t size = argument(recipe, (recipe->large_count ? recipe->integer_count : 3) + index);
    const int *distributions = recipe->integers + 3 + (recipe->large_count ? 0 : rank);
    const int *lengths = distributions + rank, *grid = lengths + rank;
    int64_t place = recipe->integers[1], length = lengths[index];

    /* The grid of processes is in row-major order whatever the array's is. */
    for (int64_t later = index + 1; later < rank; later++)
        place /= grid[later];
    place %= grid[index];
    if (distributions[index] == MPI_DISTRIBUTE_NONE || length == MPI_DISTRIBUTE_DFLT_DARG)
        length = distributions[index] == MPI_DISTRIBUTE_CYCLIC ? 1 : howmany(size, grid[index]);
    return (struct axis){size, place * length, length, MAX(length * grid[index], 1), size};
}

/* Replaces `inner` by the part of an array of it that an axis selects. */
static int select_axis(struct cfio_pattern *inner, struct axis axis)
{
    struct cfio_pattern outer = {.extent = product(axis.size, inner->extent)};
    int64_t span = axis.end - axis.first, unit = inner->extent;
    int64_t whole = span < axis.length ? 0 : (span - axis.length) / axis.period + 1;
    int64_t rest = axis.first + whole * axis.period;
    int error = add_blocks(&outer, inner, product(axis.first, unit), whole, axis.length,
                           product(axis.period, unit));

    if (!error)
        error = cfio_pattern_add_copies(&outer, inner, product(rest, unit), axis.end - rest, unit);
    cfio_pattern_clear(inner);
    *inner = outer;
    return error;
}

static int select_array(struct cfio_pattern *pattern, const struct recipe *recipe)
{
    bool is_subarray = recipe->combiner == MPI_COMBINER_SUBARRAY;
    bool row_major = recipe->integers[recipe->integer_count - 1] == MPI_ORDER_C;
    int64_t rank = recipe->integers[is_subarray ? 0 : 2];
    int error = 0;

    for (int64_t i = 0; i < rank && !error; i++) {
        int64_t index = row_major ? rank - 1 - i : i;

        error =
            select_axis(pattern, (is_subarray ? subarray_axis : darray_axis)(recipe, rank, index));
    }
    return error;
}

static int add_repeated(struct cfio_pattern *pattern, const struct cfio_pattern *part,
                        const struct recipe *recipe)
{
    switch (recipe->combiner) {
    case MPI_COMBINER_CONTIGUOUS:
        return cfio_pattern_add_copies(pattern, part, 0, argument(recipe, 0), part->extent);
    case MPI_COMBINER_VECTOR:
        return add_blocks(pattern, part, 0, argument(recipe, 0), argument(recipe, 1),
                          product(argument(recipe, 2), part->extent));
    case MPI_COMBINER_HVECTOR:
        return add_blocks(pattern, part, 0, argument(recipe, 0), argument(recipe, 1),
                          argument(recipe, 2));
    case MPI_COMBINER_INDEXED:
        return add_indexed(pattern, part, recipe, false, part->extent);
    case MPI_COMBINER_HINDEXED:
        return add_indexed(pattern, part, recipe, false, 1);
    case MPI_COMBINER_INDEXED_BLOCK:
        return add_indexed(pattern, part, recipe, true, part->extent);
    case MPI_COMBINER_HINDEXED_BLOCK:
        return add_indexed(pattern, part, recipe, true, 1);
    default:
        return -ENOTSUP;
    }
}

static int add_derived(struct cfio_pattern *pattern, const struct recipe *recipe,
                       struct census *census)
{
    struct cfio_pattern part = {0};
    int combiner = recipe->combiner;

    if (combiner == MPI_COMBINER_STRUCT)
        return add_struct(pattern, recipe, census);
    if (recipe->type_count != 1)
        return -ENOTSUP;
    if (combiner == MPI_COMBINER_DUP || combiner == MPI_COMBINER_RESIZED)
        return flatten(recipe->types[0], pattern, census);
    if (combiner == MPI_COMBINER_SUBARRAY || combiner == MPI_COMBINER_DARRAY) {
        int error = flatten(recipe->types[0], pattern, census);

        return error ? error : select_array(pattern, recipe);
    }
    int error = flatten(recipe->types[0], &part, census);

    if (!error)
        error = add_repeated(pattern, &part, recipe);
    cfio_pattern_clear(&part);
    return error;
}

/* The only predefined types with a hole are pairs, such as MPI_SHORT_INT, that end in an int. */
static int add_predefined(struct cfio_pattern *pattern, MPI_Datatype type, int64_t size,
                          struct census *census)
{
    MPI_Count lower, span;

    census->mixed |= census->element != MPI_DATATYPE_NULL && census->element != type;
    census->element = type;
    CFIO_MPI(PMPI_Type_get_true_extent_x, type, &lower, &span);
    int64_t tail = span > size ? (int64_t)sizeof(int) : 0;
    int error = cfio_pattern_add(pattern, (struct cfio_run){0, size - tail, 1, 0});

    return error ? error : cfio_pattern_add(pattern, (struct cfio_run){span - tail, tail, 1, 0});
}

/* The extent always comes from the library, since the rules for padding are its own. */
static int flatten(MPI_Datatype type, struct cfio_pattern *pattern, struct census *census)
{
    struct recipe recipe = read_envelope(type);
    MPI_Count size, lower, extent;
    int error = 0;

    CFIO_MPI(PMPI_Type_size_x, type, &size);
    CFIO_MPI(PMPI_Type_get_extent_x, type, &lower, &extent);
    if (size > 0 && is_predefined(recipe.combiner)) {
        error = add_predefined(pattern, type, size, census);
    } else if (size > 0) {
        error = read_contents(type, &recipe);
        if (!error)
            error = add_derived(pattern, &recipe, census);
        free_contents(&recipe);
    }
    pattern->extent = extent;
    return error || pattern->size == size ? error : -ENOTSUP;
}

int cfio_flatten(MPI_Datatype type, struct cfio_pattern *pattern, MPI_Datatype *element)
{
    struct census census = {.element = MPI_DATATYPE_NULL};

    *pattern = (struct cfio_pattern){0};
    int error = flatten(type, pattern, &census);

    if (!error)
        error = cfio_pattern_finish(pattern, pattern->extent);
    if (error)
        cfio_pattern_clear(pattern);
    *element = census.mixed ? MPI_DATATYPE_NULL : census.element;
    return error;
}
