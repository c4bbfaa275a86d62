/* Makes the MPI library look GPU-aware. Its one device buffer faults unless MPI_Pack reads it. */
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <sys/mman.h>

static const char *device, *host;
static size_t device_bytes;

int MPIX_Query_cuda_support(void)
{
    return 1;
}

void *copy_to_device(const void *data, size_t bytes)
{
    void *mapping = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    device = mapping;
    host = data;
    device_bytes = bytes;
    return mapping;
}

int PMPI_Pack(const void *from, int count, MPI_Datatype type, void *to, int room, int *position,
              MPI_Comm comm)
{
    __typeof__(&PMPI_Pack) pack = dlsym(RTLD_NEXT, "PMPI_Pack");
    size_t offset = (size_t)from - (size_t)device;

    return pack(offset < device_bytes ? host + offset : from, count, type, to, room, position,
                comm);
}
