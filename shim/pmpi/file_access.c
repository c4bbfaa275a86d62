/*
 * Each rank makes its part of a call alone: it forwards a write, or else makes the real independent
 * blocking call. The collective, split and nonblocking forms are built around that, so a rank that
 * steps aside or has an error never needs the others to do the same.
 */
#include "shim/pmpi/file_access.h"

#include "shim/pmpi/file_pointer.h"
#include "shim/pmpi/file_view.h"
#include "shim/pmpi/world.h"

/* No buffer lies this low. The real library turns such an address into an error. */
#define LOWEST_ADDRESS 4096

#define MIN_PAUSE_NS 10000L
#define MAX_PAUSE_NS 5000000L

#if MPI_VERSION >= 4
#define REAL_LARGE(name, ...) CFIO_FILE_REAL(name##_c, __VA_ARGS__)
typedef MPI_Count large_count;
#else
#define REAL_LARGE CFIO_FILE_REAL
typedef int large_count;
#endif

CFIO_THREAD_LOCAL struct cfio_stand_in *cfio_stand_in;

static bool is(const struct cfio_access *access, unsigned form)
{
    return access->form & form;
}

static void measure(struct cfio_access *access)
{
    access->datatype = cfio_datatype_get(access->type);
    if (!access->datatype || access->count < 0 ||
        __builtin_mul_overflow(access->count, access->datatype->size, &access->bytes) ||
        access->bytes > CFIO_PATTERN_MAX)
        access->bytes = -1;
}

static void set_status(MPI_Status *status, int64_t bytes)
{
    if (status && status != MPI_STATUS_IGNORE)
        CFIO_MPI(PMPI_Status_set_elements_x, status, MPI_BYTE, bytes);
}

/* Lets earlier writes land, and hands over the pointer, before the real library does any work. */
static void prepare_direct(struct cfio_access *access, const char *why)
{
    struct cfio_file *file = access->file;

    if (file->stream) {
        access->failure = is(access, CFIO_ACCESS_WRITE) ? cfio_stream_step_aside(file->stream)
                                                        : cfio_stream_flush(file->stream);
        if (!is(access, CFIO_ACCESS_EXPLICIT | CFIO_ACCESS_SHARED))
            cfio_pointer_lend(file);
    }
    /* A collective call may write another rank's bytes, whatever this one has to give. */
    if (is(access, CFIO_ACCESS_WRITE)) {
        cfio_file_before_overwrite(file);
        file->wrote_directly = true;
        if (access->bytes > 0)
            cfio_stats_direct(file->stats, (uint64_t)access->bytes, why);
    }
}

static void transfer_directly(struct cfio_access *access, const char *why)
{
    void *buffer = (void *)access->buffer;
    large_count count = (large_count)access->count;
    MPI_File handle = access->handle;
    MPI_Datatype type = access->type;
    MPI_Status status = {0};
    MPI_Count bytes = 0;

    prepare_direct(access, why);
    if (is(access, CFIO_ACCESS_EXPLICIT | CFIO_ACCESS_SHARED))
        access->error = is(access, CFIO_ACCESS_WRITE)
                            ? REAL_LARGE(PMPI_File_write_at, handle, access->offset, buffer, count,
                                         type, &status)
                            : REAL_LARGE(PMPI_File_read_at, handle, access->offset, buffer, count,
                                         type, &status);
    else
        access->error = is(access, CFIO_ACCESS_WRITE)
                            ? REAL_LARGE(PMPI_File_write, handle, buffer, count, type, &status)
                            : REAL_LARGE(PMPI_File_read, handle, buffer, count, type, &status);
    if (!access->error)
        CFIO_MPI(PMPI_Get_elements_x, &status, MPI_BYTE, &bytes);
    access->bytes = bytes;
}

/* Null if the write can be forwarded, given an offset that the view reaches. */
static const char *find_obstacle(const struct cfio_access *access)
{
    const struct cfio_view *view = &access->file->view;

    if (access->bytes < 0 || access->bytes % view->etype_bytes != 0)
        return "the count or the datatype is not valid";
    if (!access->datatype->is_flat)
        return "the datatype could not be flattened";
    if (access->bytes > 0 &&
        (intptr_t)access->buffer + access->datatype->pattern.runs[0].offset < LOWEST_ADDRESS)
        return "the buffer is not valid";
    return NULL;
}

int cfio_stand_in_write(struct cfio_stand_in *stand_in, struct cfio_file *file)
{
    struct cfio_cursor cursor;

    stand_in->is_done = true;
    cfio_cursor_start(&cursor, stand_in->slab, stand_in->origin, 0);
    return cfio_stream_write(file->stream, &cursor, stand_in->slab->size, cfio_source_fill,
                             stand_in->source);
}

static bool is_stand_in(const struct cfio_access *access)
{
    const struct cfio_view *view = &access->file->view;
    struct cfio_cursor cursor;

    if (!cfio_stand_in || cfio_stand_in->is_done || cfio_stand_in->bytes != access->bytes)
        return false;
    cfio_cursor_start(&cursor, &view->filetype->pattern, view->displacement,
                      access->offset * view->etype_bytes);
    return cfio_cursor_offset(&cursor) == cfio_stand_in->offset;
}

static void forward(struct cfio_access *access)
{
    if (access->bytes == 0) {
        access->failure = cfio_stream_failure(access->file->stream);
    } else if (is_stand_in(access)) {
        access->failure = cfio_stand_in_write(cfio_stand_in, access->file);
    } else {
        struct cfio_source source = cfio_source_of(access->buffer, &access->datatype->pattern, 0);

        access->failure = cfio_view_write(access->file, access->offset, access->bytes, &source);
    }
}

static void transfer(struct cfio_access *access)
{
    struct cfio_file *file = access->file;
    const char *why = file->view.filetype ? find_obstacle(access) : file->view.why;
    int64_t etypes = access->bytes / file->view.etype_bytes;
    bool is_individual = !is(access, CFIO_ACCESS_EXPLICIT | CFIO_ACCESS_SHARED);

    if (why || !file->view.filetype || !is(access, CFIO_ACCESS_WRITE)) {
        transfer_directly(access, why);
        return;
    }
    if (is_individual)
        access->offset = cfio_pointer_advance(file, etypes);
    if (cfio_view_reaches(&file->view, access->offset, access->bytes)) {
        forward(access);
        return;
    }
    if (is_individual)
        cfio_pointer_advance(file, -etypes);
    transfer_directly(access, "the offset is outside the view");
}

/* The pieces of two writes would interleave, so in atomic mode the ranks take turns. */
static void transfer_atomically(struct cfio_access *access)
{
    struct cfio_stream *stream = access->file->stream;

    for (long pause_ns = MIN_PAUSE_NS; cfio_stream_counter(stream, CFIO_FILE_TURN_TAKEN, 1, true);
         pause_ns = MIN(2 * pause_ns, MAX_PAUSE_NS))
        nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
    transfer(access);
    cfio_stream_counter(stream, CFIO_FILE_TURN_TAKEN, 0, true);
}

/*
 * The real collective calls let no rank write before all have entered, nor leave before all have
 * written. MPI does not promise that, but programs rely on it to order their writes.
 */
static void transfer_in_order(struct cfio_access *access)
{
    struct cfio_file *file = access->file;
    bool in_step = is(access, CFIO_ACCESS_COLLECTIVE) && !is(access, CFIO_ACCESS_NONBLOCKING);
    int64_t etypes = MAX(access->bytes, 0) / file->view.etype_bytes;

    if (is(access, CFIO_ACCESS_SHARED))
        access->offset = in_step ? cfio_shared_pointer_advance_ordered(file, etypes)
                                 : cfio_shared_pointer_advance(file, etypes);
    else if (in_step)
        cfio_team_barrier(file->team);
    /* A call with wrong arguments moves nothing, and its error handler may not return. */
    if (file->is_atomic && access->bytes > 0)
        transfer_atomically(access);
    else
        transfer(access);
    if (in_step)
        access->failure = (int)cfio_team_largest(file->team, access->failure);
}

/* An empty real call keeps the library's record of the split, and with it its checks. */
static void transfer_split(struct cfio_access *access)
{
    struct cfio_file *file = access->file;

    access->error =
        CFIO_FILE_REAL(PMPI_File_write_at_all_begin, file->handle, 0, file, 0, MPI_BYTE);
    if (access->error)
        return;
    transfer_in_order(access);
    file->is_split = true;
    file->split_bytes = access->bytes;
    if (access->error || access->failure)
        cfio_access_end_split(file, MPI_STATUS_IGNORE);
}

int cfio_access_end_split(struct cfio_file *file, MPI_Status *status)
{
    int error = CFIO_REAL(PMPI_File_write_at_all_end)(file->handle, file, MPI_STATUS_IGNORE);

    file->is_split = false;
    set_status(status, file->split_bytes);
    return error;
}

/* The state of a request is its count of bytes. */
static int query_request(void *state, MPI_Status *status)
{
    set_status(status, (intptr_t)state);
    return CFIO_REAL(PMPI_Status_set_cancelled)(status, 0);
}

static int free_request(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_request(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

static void complete(const struct cfio_access *access)
{
    void *state = (void *)(intptr_t)access->bytes; /* NOLINT(performance-no-int-to-ptr) */

    if (!access->request) {
        set_status(access->status, access->bytes);
        return;
    }
    CFIO_MPI(PMPI_Grequest_start, query_request, free_request, cancel_request, state,
             access->request);
    CFIO_MPI(PMPI_Grequest_complete, *access->request);
}

/* All ranks decide alike, so a collective call can stay one, and keep the library's aggregation. */
static bool suits_library(const struct cfio_access *access)
{
    const struct cfio_file *file = access->file;

    if (!file->stream)
        return true;
    if (is(access, CFIO_ACCESS_SHARED))
        return false;
    return file->view.is_direct || (!file->is_atomic && !is(access, CFIO_ACCESS_WRITE));
}

/* Reads that need nothing of us, and calls that the library will refuse without touching the file.
 */
static bool is_no_concern(const struct cfio_access *access, const struct cfio_file *file)
{
    return (file->amode & MPI_MODE_RDONLY) || (!file->stream && !is(access, CFIO_ACCESS_WRITE)) ||
           (is(access, CFIO_ACCESS_NONBLOCKING) && !access->request) ||
           (is(access, CFIO_ACCESS_SPLIT) && file->is_split);
}

bool cfio_access_begin(struct cfio_access *access)
{
    struct cfio_file *file = cfio_file_find(access->handle);

    if (!file || is_no_concern(access, file))
        return true;
    access->file = file;
    int64_t begin_ns = cfio_call_begin();
    bool is_for_library = suits_library(access);

    if (!is_for_library || is(access, CFIO_ACCESS_WRITE))
        measure(access);
    if (is_for_library)
        prepare_direct(access, file->stream ? file->view.why : file->why);
    else if (is(access, CFIO_ACCESS_SPLIT))
        transfer_split(access);
    else
        transfer_in_order(access);
    if (!is_for_library && !access->error && !access->failure)
        complete(access);
    cfio_datatype_put(access->datatype);
    cfio_call_end(begin_ns, file->stats);

    /* After a failure only the other ranks still have a use for the call. */
    if (!is_for_library || (access->failure && !is(access, CFIO_ACCESS_COLLECTIVE)))
        return false;
    if (is(access, CFIO_ACCESS_WRITE) && begin_ns)
        access->begin_ns = cfio_now_ns();
    return true;
}

int cfio_access_end(struct cfio_access *access)
{
    if (access->begin_ns)
        cfio_stats_span(access->file->stats, CFIO_SPAN_CALL, access->begin_ns);
    return access->error ? access->error : cfio_file_raise(access->handle, access->failure);
}
