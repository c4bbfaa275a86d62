/*
 * What the shim keeps beside a real MPI_File. The real library still answers every question that
 * it can; only the data, the size and the file pointers are ours.
 */
#pragma once

#include "shim/client.h"
#include "shim/pmpi/datatype.h"
#include "shim/pmpi/file_path.h"
#include "shim/pmpi/file_team.h"
#include "shim/stream.h"

#include <uthash.h>

/* What we keep in the counters of a stream. */
enum {
    CFIO_FILE_SHARED_POINTER,
    CFIO_FILE_TURN_TAKEN, /* by a rank that reads or writes in atomic mode */
};

struct cfio_view {
    /* Null when the real library has to place the bytes, for the reason in `why`. */
    const struct cfio_datatype *filetype;
    const char *why;
    bool is_direct; /* null on all ranks, and each knows it, so they can make collective calls */
    int64_t displacement;
    int64_t etype_bytes;
};

/* The individual file pointer. Asking the real library for it can take a walk through the view. */
struct cfio_pointer {
    pthread_mutex_t lock;
    int64_t etypes;
    bool is_known;      /* or else only the real handle has it */
    bool real_is_stale; /* forwarded writes have moved it */
};

struct cfio_file {
    MPI_File handle;
    int amode;
    char *path;
    struct cfio_file_stats *stats;
    atomic_bool must_await_commits; /* before the real library overwrites the old contents */

    /* Null for a handle that the real library serves alone, which has only the next two. */
    struct cfio_stream *stream;
    const char *why;
    struct cfio_inodes held;

    struct cfio_team *team;
    struct cfio_view view;
    struct cfio_pointer pointer;
    atomic_bool moved_shared_pointer; /* on this rank, so that the real one is stale */
    atomic_bool wrote_directly;       /* on this rank, since the last sync */
    bool is_atomic;
    bool is_netcdf;      /* NetCDF-C opened it */
    bool is_split;       /* we have begun a split collective call... */
    int64_t split_bytes; /* ...and this is the count for its status */

    UT_hash_handle hh;
};

/* Null for a handle that is not valid, or was opened while the shim was off. */
struct cfio_file *cfio_file_find(MPI_File handle);

/* The same, and also null for a handle without a stream. */
struct cfio_file *cfio_file_find_forwarded(MPI_File handle);

void cfio_file_add(struct cfio_file *file);
void cfio_file_remove(struct cfio_file *file);

/*
 * Whether NetCDF-C has a forwarded handle open on that file, by that name, in this process. The
 * identity alone can clash between two parallel file systems.
 */
bool cfio_file_is_netcdf(const struct cfio_identity *identity, const char *name);

/* Waits for earlier commits, once, if the real library is about to overwrite old contents. */
void cfio_file_before_overwrite(struct cfio_file *file);

/*
 * Ends the bracket of a call and gives its result: `error`, which the real library has raised
 * already, or else the stream's `failure`, which goes through the file's error handler now.
 */
int cfio_file_return(struct cfio_file *file, int64_t begin_ns, int error, int failure);

/* The second half of that, outside the bracket. */
int cfio_file_raise(MPI_File handle, int failure);

/*
 * A real call inside the bracket. It may run the program's error handler, which is not inside.
 * MPICH 4.3 then returns MPI_SUCCESS, so success does not prove that the arguments were valid.
 */
#define CFIO_FILE_REAL(name, ...)                                                                  \
    __extension__({                                                                                \
        cfio_thread_inside--;                                                                      \
        int error_ = CFIO_REAL(name)(__VA_ARGS__);                                                 \
        cfio_thread_inside++;                                                                      \
        error_;                                                                                    \
    })

/* The handle that this thread opened last, for a wrapper of a library that opens one. */
extern CFIO_THREAD_LOCAL MPI_File cfio_file_last_opened;

/* Sets the size of a forwarded file. Collective; returns the failure, the same on all ranks. */
int cfio_file_resize(struct cfio_file *file, int64_t size);
