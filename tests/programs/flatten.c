// sources: tests/programs/mpiio/*.c shim/pmpi/flatten.c shim/pmpi/datatype.c
// sources: shim/pmpi/file_source.c shim/pmpi/world.c common/runs.c common/real.c common/log.c
// sources: common/copy.c
/* The shim's flattening and gathering against MPI_Pack. It links those modules, and needs no
 * preload. */
#include "shim/pmpi/datatype.h"
#include "shim/pmpi/file_source.h"
#include "tests/programs/mpiio/random_types.h"

#include <stdlib.h>
#include <string.h>

static void check_offsets(const struct random_type *type, const struct cfio_pattern *pattern)
{
    struct cfio_cursor cursor;

    cfio_cursor_start(&cursor, pattern, 0, 0);
    for (int i = 0; i < type->size; i++)
        EXPECT(cfio_cursor_take(&cursor, 1, INT64_MAX).offset == type->offsets[i]);
}

/* The cuts fall anywhere, as the ends of staging blocks do. */
static void check_gather(const struct random_type *type, const struct cfio_pattern *pattern,
                         size_t swap_width)
{
    enum {
        COPIES = 3,
        MARGIN = 300000
    };
    static char *memory;
    int bytes = COPIES * type->size;
    char *gathered = allocate((size_t)bytes);

    if (!memory)
        memory = (char *)make_noise((size_t)2 * MARGIN, 1) + MARGIN;
    struct cfio_source source = cfio_source_of(memory, pattern, swap_width);

    for (int done = 0, piece; done < bytes; done += piece) {
        piece = between(1, between(0, 1) && bytes - done > 9 ? 9 : bytes - done);
        cfio_source_fill(&source, gathered + done, (size_t)piece);
    }
    for (int i = 0; i < bytes; i++) {
        int from = swap_width ? i ^ ((int)swap_width - 1) : i;

        EXPECT(gathered[i] ==
               memory[from / type->size * type->extent + type->offsets[from % type->size]]);
    }
    free(gathered);
}

static void random_types(void)
{
    for (int round = 0; round < 3000; round++) {
        MPI_Datatype leaf = round % 3 ? MPI_DATATYPE_NULL : MPI_DOUBLE;
        struct random_type type = make_random_type(leaf, round % 4 == 0);
        const struct cfio_datatype *datatype = cfio_datatype_get(type.handle);

        EXPECT(datatype && datatype->is_flat && datatype->size == type.size);
        EXPECT(datatype->pattern.size == type.size && datatype->pattern.extent == type.extent);
        EXPECT(datatype->ascends || round % 4 != 0);
        if (type.size > 0) {
            EXPECT(leaf == MPI_DATATYPE_NULL || datatype->element == leaf);
            check_offsets(&type, &datatype->pattern);
            check_gather(&type, &datatype->pattern, leaf == MPI_DOUBLE ? sizeof(double) : 0);
        }
        cfio_datatype_put(datatype);
        free_random_type(&type);
    }
}

static void cache(void)
{
    MPI_Datatype type, copy;

    EXPECT(!cfio_datatype_get(MPI_DATATYPE_NULL));
    MPI_Type_vector(3, 1, 2, MPI_INT, &type);
    EXPECT(!cfio_datatype_get(type));
    MPI_Type_commit(&type);
    const struct cfio_datatype *first = cfio_datatype_get(type), *second = cfio_datatype_get(type);

    EXPECT(first && first == second);
    cfio_datatype_put(second);
    MPI_Type_dup(type, &copy);
    MPI_Type_free(&copy);
    MPI_Type_free(&type);
    EXPECT(first->pattern.runs[0].count == 3);
    cfio_datatype_put(first);
}

static size_t count_runs(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    const struct cfio_datatype *datatype = cfio_datatype_get(type);
    size_t runs = datatype->pattern.run_count;

    cfio_datatype_put(datatype);
    MPI_Type_free(&type);
    return runs;
}

static void compactness(void)
{
    int sizes[] = {50, 4000, 4000}, lengths[] = {50, 1000, 2000}, starts[] = {0, 1000, 7};
    MPI_Datatype type, real;

    MPI_Type_create_subarray(3, sizes, lengths, starts, MPI_ORDER_C, MPI_FLOAT, &type);
    EXPECT(count_runs(type) == 50);
    MPI_Type_vector(100000000, 2, 3, MPI_DOUBLE, &type);
    EXPECT(count_runs(type) == 1);
    MPI_Type_create_f90_real(6, 30, &real);
    MPI_Type_contiguous(1000, real, &type);
    EXPECT(count_runs(type) == 1);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"random", random_types},
        {"cache", cache},
        {"compactness", compactness},
    };

    return run_cases(argc, argv, cases, COUNT(cases), MPI_THREAD_SINGLE);
}
