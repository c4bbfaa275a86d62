#include "tests/programs/mpiio/random_types.h"

#include <stdlib.h>

#define MAX_PARTS 4
#define MAX_SPAN  60000

struct recipe {
    MPI_Datatype leaf;
    bool ascends;
};

/* The same numbers in each type that a constructor might want. */
struct numbers {
    int ints[MAX_PARTS];
    MPI_Aint addresses[MAX_PARTS];
    MPI_Count counts[MAX_PARTS];
};

/* Calls a constructor, or half of the time its large-count form. `arguments` picks the arrays. */
#if MPI_VERSION >= 4
#define CONSTRUCT(name, arguments)                                                                 \
    OK(between(0, 1) ? name arguments(ints, addresses) : name##_c arguments(counts, counts))
#else
#define CONSTRUCT(name, arguments) OK(name arguments(ints, addresses))
#endif

static MPI_Datatype make_type(struct recipe recipe, int depth);

static void set(struct numbers *numbers, int index, MPI_Aint value)
{
    numbers->ints[index] = (int)value;
    numbers->addresses[index] = value;
    numbers->counts[index] = value;
}

static MPI_Aint extent_of(MPI_Datatype type)
{
    MPI_Aint lower, extent;

    MPI_Type_get_extent(type, &lower, &extent);
    return extent;
}

static MPI_Datatype make_leaf(struct recipe recipe)
{
    MPI_Datatype leaves[] = {MPI_CHAR,      MPI_SHORT,      MPI_FLOAT, MPI_DOUBLE,
                             MPI_SHORT_INT, MPI_DOUBLE_INT, MPI_2INT,  MPI_C_DOUBLE_COMPLEX};
    MPI_Datatype type;

    MPI_Type_dup(recipe.leaf != MPI_DATATYPE_NULL ? recipe.leaf
                                                  : leaves[between(0, COUNT(leaves) - 1)],
                 &type);
    return type;
}

/* Blocks of lengths from zero up, in units of `unit`, which follow one another if they must. */
static int make_blocks(struct recipe recipe, const MPI_Aint *units, bool is_even,
                       struct numbers *lengths, struct numbers *offsets)
{
    int count = between(recipe.ascends, MAX_PARTS), even = between(recipe.ascends, 3);
    MPI_Aint next = 0;

    for (int i = 0; i < MAX_PARTS; i++) {
        set(lengths, i, is_even ? even : between(0, 3));
        set(offsets, i,
            recipe.ascends ? next + between(0, 2) * units[i] : between(-9, 9) * units[i]);
        next = offsets->addresses[i] + lengths->ints[i] * units[i];
    }
    return count;
}

static MPI_Datatype make_vector(struct recipe recipe, MPI_Datatype part)
{
    int count = between(0, 6), length = between(0, 4);
    int stride = recipe.ascends ? length + between(0, 3) : between(-5, 7);
    MPI_Aint bytes = stride * extent_of(part) + (recipe.ascends ? 0 : between(0, 3));
    MPI_Datatype type;

    /* Open MPI takes a stride of -1 byte, or of one element of one byte, for the default. */
    if (bytes == -1 || stride * extent_of(part) == -1)
        bytes = stride = 0;
#define CONTIGUOUS(n, a) (count, part, &type)
#define VECTOR(n, a)     (count, length, stride, part, &type)
#define HVECTOR(n, a)    (count, length, bytes, part, &type)
    switch (between(0, 2)) {
    case 0:
        CONSTRUCT(MPI_Type_contiguous, CONTIGUOUS);
        break;
    case 1:
        CONSTRUCT(MPI_Type_vector, VECTOR);
        break;
    default:
        CONSTRUCT(MPI_Type_create_hvector, HVECTOR);
    }
    return type;
}

static MPI_Datatype make_indexed(struct recipe recipe, MPI_Datatype part)
{
    bool in_bytes = between(0, 1), is_even = between(0, 1);
    MPI_Aint unit = in_bytes ? extent_of(part) : 1, units[MAX_PARTS] = {unit, unit, unit, unit};
    struct numbers lengths, offsets;
    int count = make_blocks(recipe, units, is_even, &lengths, &offsets);
    MPI_Datatype type;

#define INDEXED(n, a)        (count, lengths.n, offsets.n, part, &type)
#define HINDEXED(n, a)       (count, lengths.n, offsets.a, part, &type)
#define INDEXED_BLOCK(n, a)  (count, lengths.n[0], offsets.n, part, &type)
#define HINDEXED_BLOCK(n, a) (count, lengths.n[0], offsets.a, part, &type)
    if (in_bytes && is_even)
        CONSTRUCT(MPI_Type_create_hindexed_block, HINDEXED_BLOCK);
    else if (in_bytes)
        CONSTRUCT(MPI_Type_create_hindexed, HINDEXED);
    else if (is_even)
        CONSTRUCT(MPI_Type_create_indexed_block, INDEXED_BLOCK);
    else
        CONSTRUCT(MPI_Type_indexed, INDEXED);
    return type;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static MPI_Datatype make_struct(struct recipe recipe, MPI_Datatype part, int depth)
{
    MPI_Datatype other = make_type(recipe, depth), parts[MAX_PARTS], type;
    MPI_Aint units[MAX_PARTS];
    struct numbers lengths, offsets;

    for (int i = 0; i < MAX_PARTS; i++) {
        parts[i] = between(0, 1) ? part : other;
        units[i] = extent_of(parts[i]);
    }
    int count = make_blocks(recipe, units, false, &lengths, &offsets);

#define STRUCT(n, a) (count, lengths.n, offsets.a, parts, &type)
    CONSTRUCT(MPI_Type_create_struct, STRUCT);
    MPI_Type_free(&other);
    return type;
}

static MPI_Datatype make_subarray(MPI_Datatype part)
{
    int dimensions = between(1, 3), order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    struct numbers sizes, lengths, starts;
    MPI_Datatype type;

    for (int i = 0; i < dimensions; i++) {
        set(&sizes, i, between(1, 6));
        set(&lengths, i, between(1, sizes.ints[i]));
        set(&starts, i, between(0, sizes.ints[i] - lengths.ints[i]));
    }
#define SUBARRAY(n, a) (dimensions, sizes.n, lengths.n, starts.n, order, part, &type)
    CONSTRUCT(MPI_Type_create_subarray, SUBARRAY);
    return type;
}

static MPI_Datatype make_darray(MPI_Datatype part)
{
    static const int kinds[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE};
    int dimensions = between(1, 3), order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int distributions[MAX_PARTS], lengths[MAX_PARTS], grid[MAX_PARTS], processes = 1;
    struct numbers sizes;
    MPI_Datatype type;

    for (int i = 0; i < dimensions; i++) {
        set(&sizes, i, between(1, 11));
        distributions[i] = kinds[between(0, 2)];
        grid[i] = distributions[i] == MPI_DISTRIBUTE_NONE ? 1 : between(1, 3);
        lengths[i] = distributions[i] == MPI_DISTRIBUTE_CYCLIC
                         ? between(1, 3)
                         : (sizes.ints[i] + grid[i] - 1) / grid[i] + between(0, 2);
        if (distributions[i] == MPI_DISTRIBUTE_NONE || between(0, 1))
            lengths[i] = MPI_DISTRIBUTE_DFLT_DARG;
        processes *= grid[i];
    }
    int process = between(0, processes - 1);

#define DARRAY(n, a)                                                                               \
    (processes, process, dimensions, sizes.n, distributions, lengths, grid, order, part, &type)
    CONSTRUCT(MPI_Type_create_darray, DARRAY);
    return type;
}

static MPI_Datatype make_resized(struct recipe recipe, MPI_Datatype part)
{
    MPI_Aint lower = recipe.ascends ? 0 : between(-8, 8);
    MPI_Aint extent = extent_of(part) + (recipe.ascends ? 4 * between(0, 5) : between(-6, 12));
    MPI_Datatype type;

#define RESIZED(n, a) (part, lower, extent < 2 ? 2 : extent, &type)
    CONSTRUCT(MPI_Type_create_resized, RESIZED);
    return type;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static MPI_Datatype make_type(struct recipe recipe, int depth)
{
    if (depth == 0)
        return make_leaf(recipe);
    MPI_Datatype part = make_type(recipe, depth - 1), type;
    int kind = between(0, extent_of(part) > 0 ? 8 : 6), size;

    /* Both libraries crash on some types that are made of nothing but empty ones. */
    MPI_Type_size(part, &size);
    if (size == 0)
        return part;
    if (kind <= 1)
        type = make_vector(recipe, part);
    else if (kind <= 4)
        type = make_indexed(recipe, part);
    else if (kind == 5)
        type = make_struct(recipe, part, between(0, depth - 1));
    else if (kind == 6)
        type = make_resized(recipe, part);
    else
        type = kind == 7 ? make_subarray(part) : make_darray(part);
    MPI_Type_free(&part);
    return type;
}

/* Packs a buffer in which each byte holds one byte of its own index, for each of those in turn. */
static void find_offsets(struct random_type *type)
{
    size_t span = (size_t)(type->high - type->low);
    unsigned char *memory = allocate(span), *packed = allocate((size_t)type->size);

    type->offsets = allocate((size_t)type->size * sizeof(int));
    for (int shift = 0; shift < 16 && type->size > 0; shift += 8) {
        int position = 0;

        for (size_t i = 0; i < span; i++)
            memory[i] = (unsigned char)(i >> shift);
        OK(MPI_Pack(memory - type->low, 1, type->handle, packed, type->size, &position,
                    MPI_COMM_SELF));
        for (int i = 0; i < type->size; i++)
            type->offsets[i] += (packed[i] << shift) + (shift ? (int)type->low : 0);
    }
    free(memory);
    free(packed);
}

static bool suits_view(const struct random_type *type)
{
    for (int i = 1; i < type->size; i++)
        if (type->offsets[i] <= type->offsets[i - 1])
            return false;
    return type->size > 0 && type->offsets[0] >= 0 &&
           type->offsets[type->size - 1] < type->offsets[0] + type->extent;
}

struct random_type make_random_type(MPI_Datatype leaf, bool for_view)
{
    for (;;) {
        struct random_type type = {make_type((struct recipe){leaf, for_view}, between(0, 3)),
                                   .size = 0};
        MPI_Aint span;

        MPI_Type_commit(&type.handle);
        MPI_Type_size(type.handle, &type.size);
        MPI_Type_get_true_extent(type.handle, &type.low, &span);
        if (type.size == 0)
            type.low = span = 0;
        type.high = type.low + span;
        type.extent = extent_of(type.handle);
        if (type.size <= MAX_SPAN && span <= MAX_SPAN && labs(type.extent) <= MAX_SPAN &&
            labs(type.low) <= MAX_SPAN) {
            find_offsets(&type);
            if (!for_view || suits_view(&type))
                return type;
        }
        free_random_type(&type);
    }
}

void free_random_type(struct random_type *type)
{
    MPI_Type_free(&type->handle);
    free(type->offsets);
}
