#include "shim/pmpi/file_view.h"

#include "shim/pmpi/file_pointer.h"
#include "shim/pmpi/world.h"

#include <strings.h>

bool cfio_view_reaches(const struct cfio_view *view, int64_t offset, int64_t bytes)
{
    const struct cfio_pattern *pattern = &view->filetype->pattern;

    if (offset < 0 || bytes == 0)
        return offset >= 0;
    if (pattern->size == 0 || offset > (CFIO_PATTERN_MAX - bytes) / view->etype_bytes)
        return false;
    int64_t repetitions = (offset * view->etype_bytes + bytes) / pattern->size;

    return pattern->extent == 0 || repetitions <= CFIO_PATTERN_MAX / pattern->extent;
}

/* A resized filetype can reach into its next repetition, where the offsets then start again. */
static bool repetitions_ascend(const struct cfio_pattern *pattern)
{
    return pattern->runs[0].offset + pattern->extent >=
           cfio_run_end(&pattern->runs[pattern->run_count - 1]);
}

int cfio_view_write(struct cfio_file *file, int64_t offset, int64_t bytes,
                    struct cfio_source *source)
{
    const struct cfio_pattern *pattern = &file->view.filetype->pattern;
    int64_t skip_bytes = offset * file->view.etype_bytes;
    struct cfio_cursor cursor;
    int failure = 0;

    cfio_cursor_start(&cursor, pattern, file->view.displacement, skip_bytes);
    for (int64_t done = 0, part; done < bytes && !failure; done += part) {
        part = bytes - done;
        if (!repetitions_ascend(pattern))
            part = MIN(part, pattern->size - (skip_bytes + done) % pattern->size);
        failure = cfio_stream_write(file->stream, &cursor, part, cfio_source_fill, source);
    }
    return failure;
}

/* Null if writes through such a view can be forwarded. */
static const char *find_obstacle(MPI_Offset displacement, const struct cfio_datatype *etype,
                                 const struct cfio_datatype *filetype, const char *representation)
{
    if (!etype || !filetype || !representation || etype->size == 0 ||
        filetype->size % etype->size != 0 || displacement < 0 || displacement > CFIO_PATTERN_MAX)
        return "the view is not valid";
    if (strcasecmp(representation, "native") != 0 && strcasecmp(representation, "internal") != 0)
        return "the view converts the data, as external32 does";
    if (!filetype->is_flat)
        return "the filetype could not be flattened";
    const struct cfio_pattern *pattern = &filetype->pattern;

    if (!filetype->ascends ||
        (pattern->size > 0 && (pattern->runs[0].offset < 0 || pattern->extent < 0)))
        return "the filetype's displacements do not ascend";
    return NULL;
}

static struct cfio_view make_view(MPI_Offset displacement, MPI_Datatype etype_handle,
                                  MPI_Datatype filetype, const char *representation)
{
    const struct cfio_datatype *etype = cfio_datatype_get(etype_handle);
    struct cfio_view view = {
        .filetype = cfio_datatype_get(filetype),
        .displacement = displacement,
        .etype_bytes = etype && etype->size > 0 ? etype->size : 1,
    };

    view.why = find_obstacle(displacement, etype, view.filetype, representation);
    cfio_datatype_put(etype);
    return view;
}

static void leave_to_library(struct cfio_view *view, const char *why)
{
    cfio_datatype_put(view->filetype);
    view->filetype = NULL;
    if (!view->why)
        view->why = why;
}

/*
 * If one rank has to write directly, all do: the real library may fill the gaps of a strided write
 * with what it read a moment before, and its locks do not hold back the servers.
 */
CFIO_EXPORT int PMPI_File_set_view(MPI_File handle, MPI_Offset displacement, MPI_Datatype etype,
                                   MPI_Datatype filetype, const char *representation, MPI_Info info)
{
    struct cfio_file *file = cfio_file_find_forwarded(handle);

    if (!file)
        return CFIO_REAL(PMPI_File_set_view)(handle, displacement, etype, filetype, representation,
                                             info);
    int64_t begin_ns = cfio_call_begin();
    struct cfio_view view = make_view(displacement, etype, filetype, representation);
    enum {
        DIRECT,
        SHARED_POINTER,
        FLAGS
    };
    int64_t any[FLAGS] = {[DIRECT] = !!view.why, [SHARED_POINTER] = file->moved_shared_pointer};

    cfio_team_max(file->team, any, FLAGS);
    /* Whether a new view, or a failure to set one, resets the pointers is up to the library. */
    if (any[SHARED_POINTER])
        cfio_shared_pointer_lend(file);
    cfio_pointer_lend(file);
    int error = CFIO_FILE_REAL(PMPI_File_set_view, handle, displacement, etype, filetype,
                               representation, info);

    if (any[SHARED_POINTER])
        cfio_shared_pointer_take_all(file);
    if (error)
        view.etype_bytes = file->view.etype_bytes;
    else if (!view.why)
        cfio_pointer_set(file, 0);
    view.is_direct = any[DIRECT];
    if (error || view.is_direct)
        leave_to_library(&view, error ? "setting the view failed" : NULL);
    cfio_datatype_put(file->view.filetype);
    file->view = view;
    return cfio_file_return(file, begin_ns, error, 0);
}
