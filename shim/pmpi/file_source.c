#include "shim/pmpi/file_source.h"

#include "common/copy.h"
#include "shim/pmpi/world.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool may_be_on_device;

static void detect_gpu_support(void)
{
    static const char *const queries[] = {"MPIX_Query_cuda_support", "MPIX_Query_hip_support",
                                          "MPIX_Query_rocm_support", "MPIX_Query_ze_support"};
    /* Some MPIs have only a switch: Cray's, Intel's and MVAPICH. */
    static const char *const switches[] = {"MPICH_GPU_SUPPORT_ENABLED", "I_MPI_OFFLOAD",
                                           "MV2_USE_CUDA", "MV2_USE_ROCM"};

    for (size_t i = 0; i < CFIO_COUNT(queries); i++) {
        int (*query)(void) = (int (*)(void))cfio_real_find(queries[i]);

        may_be_on_device |= query && query();
    }
    for (size_t i = 0; i < CFIO_COUNT(switches); i++) {
        const char *value = getenv(switches[i]);

        may_be_on_device |= value && *value && strcmp(value, "0") != 0;
    }
}

struct cfio_source cfio_source_of(const void *buffer, const struct cfio_pattern *pattern,
                                  size_t swap_width)
{
    struct cfio_source source = {.swap_width = swap_width};

    pthread_once(&once, detect_gpu_support);
    cfio_cursor_start(&source.memory, pattern, (intptr_t)buffer, 0);
    return source;
}

/* Only the MPI library can read a device's memory. One call a run keeps the transfers few. */
static void pack_run(char *to, const char *from, struct cfio_run run)
{
    int bytes = (int)(run.length * run.count), position = 0;
    MPI_Datatype type;

    if (run.count == 1) {
        CFIO_MPI(PMPI_Pack, from, bytes, MPI_BYTE, to, bytes, &position, MPI_COMM_SELF);
        return;
    }
    CFIO_MPI(PMPI_Type_create_hvector, (int)run.count, (int)run.length, run.stride, MPI_BYTE,
             &type);
    CFIO_MPI(PMPI_Type_commit, &type);
    CFIO_MPI(PMPI_Pack, from, 1, type, to, bytes, &position, MPI_COMM_SELF);
    CFIO_MPI(PMPI_Type_free, &type);
}

/* Inlined with a constant length, each memcpy is one load and one store. */
static inline void copy_values(char *to, const char *from, struct cfio_run run, size_t length)
{
    for (int64_t i = 0; i < run.count; i++)
        memcpy(to + (size_t)i * length, from + i * run.stride, length);
}

static void copy_run(char *to, struct cfio_run run, const struct cfio_source *source)
{
    const char *from = (const char *)(intptr_t)run.offset; /* NOLINT(performance-no-int-to-ptr) */
    size_t length = (size_t)run.length, swap_width = source->swap_width;

    if (source->narrows) {
        for (int64_t i = 0; i < run.count; i++)
            cfio_copy_narrowed(to + i * run.length / 2, from + i * run.stride,
                               length / sizeof(double));
    } else if (swap_width) {
        for (int64_t i = 0; i < run.count; i++)
            cfio_copy_swapped(to + i * run.length, from + i * run.stride, length / swap_width,
                              swap_width);
    } else if (may_be_on_device) {
        pack_run(to, from, run);
    } else if (length == sizeof(float)) {
        copy_values(to, from, run, sizeof(float));
    } else if (length == sizeof(double)) {
        copy_values(to, from, run, sizeof(double));
    } else {
        for (int64_t i = 0; i < run.count; i++)
            cfio_copy(to + i * run.length, from + i * run.stride, length);
    }
}

static void gather(struct cfio_source *source, char *to, size_t bytes)
{
    int shift = source->narrows; /* such values are twice as long in memory */

    while (bytes > 0) {
        struct cfio_run run =
            cfio_cursor_take(&source->memory, (int64_t)MIN(bytes, CFIO_GIB) << shift, INT64_MAX);
        size_t made = (size_t)(run.length * run.count) >> shift;

        copy_run(to, run, source);
        to += made;
        bytes -= made;
    }
}

static size_t take_carry(struct cfio_source *source, char *to, size_t bytes)
{
    bytes = MIN(bytes, source->carry_bytes);
    memcpy(to, source->carry + source->swap_width - source->carry_bytes, bytes);
    source->carry_bytes -= bytes;
    return bytes;
}

void cfio_source_fill(void *context, void *to, size_t bytes)
{
    struct cfio_source *source = context;
    size_t width = source->swap_width;

    if (!width) {
        gather(source, to, bytes);
        return;
    }
    size_t head = take_carry(source, to, bytes), tail = (bytes - head) % width;

    gather(source, (char *)to + head, bytes - head - tail);
    if (tail) {
        gather(source, source->carry, width);
        source->carry_bytes = width;
        take_carry(source, (char *)to + bytes - tail, tail);
    }
}
