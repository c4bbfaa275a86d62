#include "shim/stream_local.h"

#include "common/copy.h"
#include "common/path.h"
#include "common/write.h"
#include "shim/client.h"
#include "shim/ledger.h"
#include "shim/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* A longer write is worth forwarding. */
#define MAX_WRITE_BYTES (64 * CFIO_KIB)

/* Turning local waits for the file's staged writes, so there must be few. */
#define MAX_STAGED_BYTES (8 * CFIO_MIB)

/* Only a process that uses less than this part of its descriptors can spare one. */
#define DESCRIPTOR_SHARE 8

static bool open_descriptor(struct cfio_stream *stream)
{
    struct rlimit limit;
    struct stat status;

    if (stream->fd >= 0)
        return true;
    /* The path may name something else by now, such as a pipe. */
    int fd = open(stream->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return false;
    if (getrlimit(RLIMIT_NOFILE, &limit) || (rlim_t)fd >= limit.rlim_cur / DESCRIPTOR_SHARE ||
        !cfio_identity_matches(fd, stream->path, &stream->plan.identity, &status)) {
        (void)close(fd);
        return false;
    }
    stream->fd = fd;
    return true;
}

static void hold(struct cfio_stream *stream)
{
    stream->is_local = true;
    cfio_ledger_hold(stream->plan.identity.inode);
}

bool cfio_stream_is_local(const struct cfio_stream *stream)
{
    return stream->is_local;
}

bool cfio_local_begin(struct cfio_stream *stream)
{
    if (!cfio_series_is_direct(stream->series) || !open_descriptor(stream))
        return false;
    hold(stream);
    stream->plan.had_contents = cfio_local_size(stream) > 0;
    return true;
}

/* A fence in the file's queue could keep the close waiting for other files. */
static bool leave_owner(struct cfio_stream *stream)
{
    if (!cfio_client_is_on() || cfio_staging_used_bytes() > MAX_STAGED_BYTES ||
        (stream->has_fences && cfio_ledger_has_pending_commits()) || !open_descriptor(stream))
        return false;
    cfio_stream_ask_owners(stream, CFIO_MESSAGE(CFIO_OP_CHECK));
    if (!cfio_series_is_direct(stream->series) || stream->failure)
        return false;
    cfio_stream_commit_locked(stream, CFIO_COMMIT_CLOSE | CFIO_COMMIT_WAIT);
    hold(stream);
    return true;
}

/* A stream that no server takes stays local for good. */
static void return_to_owner(struct cfio_stream *stream)
{
    char path[PATH_MAX];

    if (!stream->series || stream->failure || !cfio_client_is_on())
        return;
    cfio_ledger_release(stream->plan.identity.inode);
    stream->is_local = false;
    if (cfio_path_of_descriptor(stream->fd, path) >= 0 && cfio_stream_reopen(stream, path))
        return;
    cfio_series_veto(stream->series);
    stream->series = NULL;
    hold(stream);
}

/* Before old contents are destroyed. An owner can wait for earlier commits in our place. */
static void fence(struct cfio_stream *stream)
{
    if (cfio_ledger_has_pending_commits()) {
        cfio_series_veto(stream->series);
        return_to_owner(stream);
        if (!stream->is_local)
            return;
        cfio_ledger_await_commits();
    }
    stream->fenced = true;
}

bool cfio_local_takes(struct cfio_stream *stream, int64_t bytes)
{
    bool is_wanted = cfio_series_is_direct(stream->series);

    if (is_wanted &&
        (bytes > (int64_t)MAX_WRITE_BYTES || !(stream->is_local || leave_owner(stream)))) {
        cfio_series_veto(stream->series);
        is_wanted = false;
    }
    if (stream->is_local && !is_wanted)
        return_to_owner(stream);
    if (stream->is_local && cfio_stream_needs_fence(stream))
        fence(stream);
    return stream->is_local;
}

void cfio_local_write(struct cfio_stream *stream, struct cfio_cursor *file, int64_t bytes,
                      cfio_fill_fn *fill, void *context)
{
    static _Alignas(CFIO_PIECE_ALIGN) char packed[MAX_WRITE_BYTES];

    for (int64_t left = bytes; left > 0 && !stream->failure;) {
        struct cfio_run run = cfio_cursor_take(file, MIN(left, (int64_t)sizeof packed), INT64_MAX);

        cfio_copy_is_for_cache = true;
        fill(context, packed, (size_t)(run.count * run.length));
        cfio_copy_is_for_cache = false;
        for (int64_t i = 0; i < run.count && !stream->failure; i++) {
            struct iovec stretch = {packed + i * run.length, (size_t)run.length};

            cfio_stream_note(stream, -cfio_write_fully(stream->fd, &stretch, 1,
                                                       run.offset + i * run.stride, NULL));
        }
        left -= run.count * run.length;
    }
    stream->wrote_locally = true;
    cfio_stats_direct(stream->stats, (uint64_t)bytes, CFIO_SERIES_REASON);
}

int64_t cfio_local_size(struct cfio_stream *stream)
{
    struct stat status = {0};

    cfio_stream_note(stream, fstat(stream->fd, &status) ? errno : 0);
    return status.st_size;
}

bool cfio_local_resize(struct cfio_stream *stream, int64_t size)
{
    if (!stream->is_local)
        return false;
    int64_t old_size = cfio_local_size(stream);

    if (size < old_size || cfio_stream_needs_fence(stream))
        fence(stream);
    if (stream->is_local && size != old_size) {
        cfio_stream_note(stream, ftruncate(stream->fd, size) ? errno : 0);
        stream->wrote_locally = true;
    }
    return stream->is_local;
}

void cfio_local_commit(struct cfio_stream *stream, unsigned flags)
{
    /* An owner's fsync does not reach what another host has in its cache. */
    if (flags & CFIO_COMMIT_FSYNC && (stream->is_local || stream->wrote_locally)) {
        cfio_stream_note(stream, fsync(stream->fd) ? errno : 0);
        stream->wrote_locally = false;
    }
    if (!(flags & CFIO_COMMIT_CLOSE) || stream->fd < 0)
        return;
    cfio_stream_note(stream, close(stream->fd) ? errno : 0);
    stream->fd = -1;
    if (stream->is_local)
        cfio_ledger_release(stream->plan.identity.inode);
}
