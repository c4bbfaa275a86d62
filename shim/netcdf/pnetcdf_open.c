#include "shim/netcdf/pnetcdf_open.h"

#include "common/settings.h"
#include "shim/netcdf/pnetcdf_clobber.h"
#include "shim/pmpi/file_hint.h"
#include "shim/pmpi/world.h"

#include <pnetcdf.h>
#include <strings.h>

#define MAX_DATASETS 1024

/* By ncid. An entry outlives its dataset, until a create or an open reuses the ncid. */
static struct {
    _Atomic MPI_File handle;
    _Atomic int64_t unseen_bytes;
} datasets[MAX_DATASETS];

static bool is_tracked(int ncid)
{
    return ncid >= 0 && ncid < MAX_DATASETS;
}

struct cfio_file *cfio_pnetcdf_file(int ncid)
{
    return is_tracked(ncid) ? cfio_file_find_forwarded(datasets[ncid].handle) : NULL;
}

void cfio_pnetcdf_count_unseen(int ncid, int64_t bytes)
{
    datasets[ncid].unseen_bytes += bytes;
}

CFIO_EXPORT int ncmpi_inq_put_size(int ncid, MPI_Offset *bytes)
{
    int status = CFIO_REAL(ncmpi_inq_put_size)(ncid, bytes);

    if (status == NC_NOERR && bytes && is_tracked(ncid))
        *bytes += datasets[ncid].unseen_bytes;
    return status;
}

static bool is_enabled(MPI_Info info, const char *key)
{
    char value[CFIO_HINT_BYTES];

    return cfio_hint_text(info, key, value) && strcasecmp(value, "enable") == 0;
}

/* With these features the data stops in a log, in another file or on another rank. */
static bool hints_are_plain(int ncid)
{
    MPI_Info info;

    if (CFIO_REAL(ncmpi_inq_file_info)(ncid, &info) != NC_NOERR)
        return false;
    bool are_plain = !is_enabled(info, "nc_burst_buf") && !is_enabled(info, "pnetcdf_subfiling") &&
                     !cfio_hint_number(info, "nc_num_aggrs_per_node");

    CFIO_MPI(PMPI_Info_free, &info);
    return are_plain;
}

/* Copying the hints takes as long as writing a small field, so the defaults are looked at once. */
static bool writes_straight(int ncid, MPI_Info given, const struct cfio_file *file)
{
    static atomic_bool defaults_are_plain;
    /* The library could come to aggregate by default where there are several ranks. */
    bool has_defaults = given == MPI_INFO_NULL && !getenv("PNETCDF_HINTS") && file->team->size == 1;
    int format;

    if (CFIO_REAL(ncmpi_inq_format)(ncid, &format) != NC_NOERR ||
        (format != NC_FORMAT_CLASSIC && format != NC_FORMAT_CDF2 && format != NC_FORMAT_CDF5))
        return false;
    if (!has_defaults)
        return hints_are_plain(ncid);
    if (!defaults_are_plain)
        defaults_are_plain = hints_are_plain(ncid);
    return defaults_are_plain;
}

/* After a create or an open. Inconsistent modes are reported, but the dataset is open. */
static void note_dataset(int status, const int *ncid, MPI_Info info, MPI_File handle)
{
    if (status != NC_NOERR && status != NC_EMULTIDEFINE_CMODE && status != NC_EMULTIDEFINE_OMODE &&
        status != NC_ENULLPAD)
        return;
    if (!is_tracked(*ncid))
        return;
    const struct cfio_file *file = cfio_file_find_forwarded(handle);

    datasets[*ncid].handle = file && writes_straight(*ncid, info, file) ? handle : 0;
    datasets[*ncid].unseen_bytes = 0;
}

/* From 1.15 on, PnetCDF has an I/O driver of its own, which calls pwrite. */
static bool bypasses_mpi_io(void)
{
    char *rest;
    long major = strtol(CFIO_REAL(ncmpi_inq_libvers)(), &rest, 10);

    return major > 1 || (*rest == '.' && strtol(rest + 1, NULL, 10) >= 15);
}

/* Returns `info`, or a copy that asks for MPI-IO. A driver that the user names is kept. */
static MPI_Info ask_for_mpi_io(MPI_Info info, const char *path)
{
    char value[CFIO_HINT_BYTES];
    MPI_Info copy;

    if (!cfio_client_is_on() || !path || !bypasses_mpi_io() ||
        cfio_hint_text(info, "nc_driver", value) || cfio_settings_excludes(&cfio_settings, path))
        return info;
    if (info == MPI_INFO_NULL)
        CFIO_MPI(PMPI_Info_create, &copy);
    else
        CFIO_MPI(PMPI_Info_dup, info, &copy);
    CFIO_MPI(PMPI_Info_set, copy, "nc_driver", "mpiio");
    return copy;
}

CFIO_EXPORT int ncmpi_create(MPI_Comm comm, const char *path, int mode, MPI_Info info, int *ncid)
{
    bool may_defer =
        cfio_client_is_on() && comm != MPI_COMM_NULL && cfio_team_is_ours(cfio_world_map(comm));
    MPI_Info hints = ask_for_mpi_io(info, path);

    if (may_defer)
        cfio_clobber_begin(path, info);
    cfio_file_last_opened = 0;
    int status = CFIO_REAL(ncmpi_create)(comm, path, mode, hints, ncid);

    note_dataset(status, ncid, info, cfio_file_last_opened);
    if (may_defer && !cfio_clobber_end(cfio_world_map(comm), status == NC_NOERR)) {
        CFIO_REAL(ncmpi_abort)(*ncid);
        status = NC_EFILE;
    }
    if (hints != info)
        CFIO_MPI(PMPI_Info_free, &hints);
    return status;
}

CFIO_EXPORT int ncmpi_open(MPI_Comm comm, const char *path, int mode, MPI_Info info, int *ncid)
{
    MPI_Info hints = mode & NC_WRITE ? ask_for_mpi_io(info, path) : info;

    cfio_file_last_opened = 0;
    int status = CFIO_REAL(ncmpi_open)(comm, path, mode, hints, ncid);

    note_dataset(status, ncid, info, cfio_file_last_opened);
    if (hints != info)
        CFIO_MPI(PMPI_Info_free, &hints);
    return status;
}
