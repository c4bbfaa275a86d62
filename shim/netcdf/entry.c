/* The few NetCDF functions that we interpose. All others reach us through shim/netcdf/table.h. */
#include "shim/client.h"
#include "shim/netcdf/caller.h"
#include "shim/netcdf/dataset.h"
#include "shim/netcdf/direct.h"

#include <dlfcn.h>
#include <limits.h>

#define CALLER_LIBRARY() cfio_nc_caller_library(__builtin_return_address(0))

static int start(struct cfio_nc_opening opening)
{
    if (!cfio_client_is_on() || cfio_thread_inside)
        return cfio_nc_open_real(&opening);
    return cfio_nc_open(&opening);
}

CFIO_EXPORT int nc_create(const char *path, int mode, int *ncid)
{
    return start((struct cfio_nc_opening){CALLER_LIBRARY(), true, path, mode, 0, 0, NULL, ncid});
}

CFIO_EXPORT int nc__create(const char *path, int mode, size_t initial_bytes, size_t *block_bytes,
                           int *ncid)
{
    return start((struct cfio_nc_opening){CALLER_LIBRARY(), true, path, mode, initial_bytes, 0,
                                          block_bytes, ncid});
}

CFIO_EXPORT int nc__create_mp(const char *path, int mode, size_t initial_bytes, int base_pe,
                              size_t *block_bytes, int *ncid)
{
    return start((struct cfio_nc_opening){CALLER_LIBRARY(), true, path, mode, initial_bytes,
                                          base_pe, block_bytes, ncid});
}

CFIO_EXPORT int nc_open(const char *path, int mode, int *ncid)
{
    return start((struct cfio_nc_opening){CALLER_LIBRARY(), false, path, mode, 0, 0, NULL, ncid});
}

CFIO_EXPORT int nc__open(const char *path, int mode, size_t *block_bytes, int *ncid)
{
    return start(
        (struct cfio_nc_opening){CALLER_LIBRARY(), false, path, mode, 0, 0, block_bytes, ncid});
}

CFIO_EXPORT int nc__open_mp(const char *path, int mode, int base_pe, size_t *block_bytes, int *ncid)
{
    return start((struct cfio_nc_opening){CALLER_LIBRARY(), false, path, mode, 0, base_pe,
                                          block_bytes, ncid});
}

/*
 * netcdf-fortran calls these four, which are in no public header and go around the dispatch table
 * to the shadow. For a replayed dataset we put them in terms of their public twins.
 */
int nc_def_var_chunking_ints(int ncid, int varid, int storage, int *chunks);
int nc_inq_var_chunking_ints(int ncid, int varid, int *storage, int *chunks);
int nc_set_var_chunk_cache_ints(int ncid, int varid, int mib, int slots, int percent);
int nc_get_var_chunk_cache_ints(int ncid, int varid, int *mib, int *slots, int *percent);

#define REAL(library, name) ((__typeof__(&(name)))dlsym((library)->object, #name))

static struct cfio_nc_dataset *replayed_netcdf4(const struct cfio_nc_library *library, int ncid)
{
    struct cfio_nc_dataset *dataset = cfio_nc_dataset_find(ncid);

    return dataset && dataset->library == library && !cfio_nc_is_classic(dataset) ? dataset : NULL;
}

CFIO_EXPORT int nc_def_var_chunking_ints(int ncid, int varid, int storage, int *chunks)
{
    const struct cfio_nc_library *library = CALLER_LIBRARY();
    const struct cfio_nc_dataset *dataset = replayed_netcdf4(library, ncid);
    size_t sizes[NC_MAX_VAR_DIMS];
    int rank;

    if (!dataset)
        return REAL(library, nc_def_var_chunking_ints)(ncid, varid, storage, chunks);
    int status = cfio_nc_inq_var(dataset->self.table, ncid, varid, NULL, &rank, NULL);
    for (int d = 0; !status && d < rank; d++)
        sizes[d] = (size_t)chunks[d];
    return status
               ? status
               : dataset->self.table->def_var_chunking(ncid, varid, storage, rank ? sizes : NULL);
}

CFIO_EXPORT int nc_inq_var_chunking_ints(int ncid, int varid, int *storage, int *chunks)
{
    const struct cfio_nc_library *library = CALLER_LIBRARY();
    const struct cfio_nc_dataset *dataset = replayed_netcdf4(library, ncid);
    size_t sizes[NC_MAX_VAR_DIMS];
    int rank, found;

    if (!dataset)
        return REAL(library, nc_inq_var_chunking_ints)(ncid, varid, storage, chunks);
    int status = cfio_nc_inq_var(dataset->self.table, ncid, varid, NULL, &rank, NULL);
    if (status ||
        (status = cfio_nc_inq_storage(dataset->self.table, ncid, varid, &found, sizes, NULL)))
        return status;
    if (storage)
        *storage = found;
    for (int d = 0; chunks && found == NC_CHUNKED && d < rank; d++) {
        chunks[d] = (int)sizes[d];
        if (sizes[d] > INT_MAX)
            status = NC_ERANGE;
    }
    return status;
}

CFIO_EXPORT int nc_set_var_chunk_cache_ints(int ncid, int varid, int mib, int slots, int percent)
{
    const struct cfio_nc_library *library = CALLER_LIBRARY();
    const struct cfio_nc_dataset *dataset = replayed_netcdf4(library, ncid);

    if (!dataset)
        return REAL(library, nc_set_var_chunk_cache_ints)(ncid, varid, mib, slots, percent);
    /* A negative number asks for the default, which HDF5 spells as all ones. */
    return dataset->self.table->set_var_chunk_cache(
        ncid, varid, mib < 0 ? SIZE_MAX : (size_t)mib * CFIO_MIB,
        slots < 0 ? SIZE_MAX : (size_t)slots, percent < 0 ? 0.75F : (float)(percent / 100.0));
}

CFIO_EXPORT int nc_get_var_chunk_cache_ints(int ncid, int varid, int *mib, int *slots, int *percent)
{
    const struct cfio_nc_library *library = CALLER_LIBRARY();
    const struct cfio_nc_dataset *dataset = replayed_netcdf4(library, ncid);
    struct cfio_nc_cache cache;

    if (!dataset)
        return REAL(library, nc_get_var_chunk_cache_ints)(ncid, varid, mib, slots, percent);
    int status = dataset->self.table->get_var_chunk_cache(ncid, varid, &cache.bytes, &cache.slots,
                                                          &cache.preemption);
    if (!status && mib)
        *mib = (int)(cache.bytes / CFIO_MIB);
    if (!status && slots)
        *slots = (int)cache.slots;
    if (!status && percent)
        *percent = (int)(cache.preemption * 100);
    return status;
}
