/*
 * A replayed dataset, on its client.
 *
 * The program's ncid belongs to a *shadow*: a diskless dataset of the same library, which gets the
 * definitions but no data. It checks each call and answers inquiries. We put our own dispatch table
 * into its handle, and so see every call on it, from any language.
 *
 * A call whose outcome the shadow gives is *posted* to the server. Any other is *asked*, and waits.
 *
 * NetCDF is not thread-safe, so programs make their calls on one library in turn, and a dataset
 * needs no lock.
 */
#pragma once

#include "common/netcdf/buffer.h"
#include "common/netcdf/library.h"
#include "shim/netcdf/pace.h"
#include "shim/stream.h"

#include <sys/stat.h>

/* Leaving define mode costs a NetCDF-4 shadow as much as a real file, so it is put off. */
enum cfio_nc_phase {
    CFIO_NC_PHASE_FRESH,  /* the dataset is in its first define mode */
    CFIO_NC_PHASE_BEHIND, /* it has left that, but the shadow has not */
    CFIO_NC_PHASE_LIVE,   /* the shadow follows every change of mode */
};

struct cfio_nc_dim {
    size_t length;
    bool is_unlimited;
    bool is_stale;  /* only the server knows the length */
    bool has_grown; /* since the server's library last measured it */
    int group;
};

struct cfio_nc_cache {
    size_t bytes, slots;
    float preemption;
};

struct cfio_nc_dataset {
    const struct cfio_nc_library *library;
    struct cfio_nc_handle *handle;
    char *shadow_path;
    struct cfio_nc_target shadow; /* with the library's table */
    struct cfio_nc_target self;   /* with ours */
    int format;

    struct cfio_stream *stream;
    struct cfio_nc_pace pace;
    uint64_t put_bytes; /* in the present call */
    bool has_asked;     /* likewise */
    dev_t device;
    ino_t inode;
    struct cfio_nc_buffer outbox; /* messages that are not yet staged */
    int failure;                  /* our own; the stream keeps the server's */
    struct cfio_nc_cache cache;   /* the library's default, as the server knows it */

    enum cfio_nc_phase phase;
    bool is_defining;  /* exact except in the enhanced model, where it is not needed */
    bool has_changed;  /* the shadow may be in define mode */
    bool is_intricate; /* has definitions that HDF5 may refuse when it comes to write them */
    bool is_oversized; /* may break a limit of a classic format, which the shadow would not show */
    size_t variable_bytes;

    bool is_remote;        /* the shadow is not to be trusted: every call is asked */
    bool is_mirroring;     /* calls build the shadow of an existing file, and are not sent */
    bool was_opened;       /* not created */
    bool has_vague_chunks; /* some default chunks depend on a length that the shadow lacks */
    bool has_vague_lengths;
    struct cfio_nc_buffer dims; /* struct cfio_nc_dim, by dimid */

    bool can_recall;
    struct cfio_nc_buffer history; /* the definitions, for shim/netcdf/recall.h */

    struct cfio_nc_dataset *prev, *next;
};

static inline bool cfio_nc_is_classic(const struct cfio_nc_dataset *dataset)
{
    return dataset->shadow.table->model == NC_FORMATX_NC3;
}

/* Whether the dataset refuses calls in the wrong mode, instead of changing its mode. */
static inline bool cfio_nc_is_strict(const struct cfio_nc_dataset *dataset)
{
    return dataset->format != NC_FORMAT_NETCDF4;
}

/* Where the metadata is true. */
static inline struct cfio_nc_target cfio_nc_view(const struct cfio_nc_dataset *dataset)
{
    return dataset->is_remote ? dataset->self : dataset->shadow;
}

/* Makes a dataset with an empty shadow, or returns null if the library refuses the mode. */
struct cfio_nc_dataset *cfio_nc_dataset_make(const struct cfio_nc_library *library, int mode);

/* Gives the dataset the ncid, path and mode that the program would have seen. */
int cfio_nc_dataset_present(struct cfio_nc_dataset *dataset, const char *path, int mode);

/* Frees a dataset that the program has never seen, except for its stream. */
void cfio_nc_dataset_discard(struct cfio_nc_dataset *dataset);

/* Closes or aborts on the program's behalf, and frees the dataset whatever the outcome. */
int cfio_nc_dataset_end(struct cfio_nc_dataset *dataset, enum cfio_nc_op how);

struct cfio_nc_dataset *cfio_nc_dataset_find(int ncid);

/* A NetCDF-4 dataset that this process has open on a file. A null `file` matches any. */
struct cfio_nc_dataset *cfio_nc_dataset_find_netcdf4(const struct stat *file);

/* Tells those datasets that another handle may add records to their file. */
void cfio_nc_dataset_expect_writer(const struct stat *file);

/* What every call must return, now that something has failed; or zero. */
int cfio_nc_dataset_failure(struct cfio_nc_dataset *dataset);

/* Null if there is no such dimension. */
struct cfio_nc_dim *cfio_nc_dataset_dim(const struct cfio_nc_dataset *dataset, int dimid);

int cfio_nc_dataset_add_dim(struct cfio_nc_dataset *dataset, int dimid, struct cfio_nc_dim dim);
