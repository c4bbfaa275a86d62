#include "server/lead.h"

#include "common/marker.h"
#include "common/path.h"
#include "server/alloc.h"
#include "server/courier.h"

#include <sys/stat.h>
#include <unistd.h>

static struct marker {
    char *path;
    int fd;
    int commits;
    bool is_signed;
    UT_hash_handle hh;
} * markers;

/* An owner's part may come before the client's own message does. */
static struct commit {
    uint64_t id;
    uint64_t stream;
    int64_t missing_parts;
    struct marker *marker;
    int failure;
    char *failure_text;
    UT_hash_handle hh;
} * commits;

static int64_t next_beat_ns;

/* The file may have been renamed since it was opened, so the kernel is asked for its path. */
static struct marker *mark(int fd)
{
    char path[PATH_MAX], marker_path[PATH_MAX];
    struct marker *marker;

    if (cfio_path_of_descriptor(fd, path) < 0 || cfio_marker_path(path, marker_path))
        return NULL;
    HASH_FIND_STR(markers, marker_path, marker);
    if (!marker) {
        int marker_fd = cfio_marker_create(marker_path);

        if (marker_fd < 0)
            return NULL;
        marker = CFIO_NEW(struct marker, .fd = marker_fd);
        marker->path = cfio_server_checked(strdup(marker_path));
        HASH_ADD_KEYPTR(hh, markers, marker->path, strlen(marker->path), marker);
    }
    marker->commits++;
    return marker;
}

static void unmark(struct marker *marker)
{
    if (!marker || --marker->commits)
        return;
    /* The name goes before the lock, or `cfio wait` would take the job for dead. */
    unlink(marker->path);
    close(marker->fd);
    HASH_DEL(markers, marker);
    free(marker->path);
    free(marker);
}

static struct commit *find_commit(uint64_t id)
{
    struct commit *commit;

    CFIO_HASH_FIND(commits, id, commit);
    if (!commit) {
        commit = CFIO_NEW(struct commit, .id = id);
        CFIO_HASH_ADD(commits, id, commit);
    }
    return commit;
}

static void forget(struct commit *commit)
{
    unmark(commit->marker);
    HASH_DEL(commits, commit);
    free(commit->failure_text);
    free(commit);
}

bool cfio_lead_begin(uint64_t id, const struct cfio_plan *plan, int fd)
{
    struct commit *commit = find_commit(id);

    commit->stream = plan->stream;
    commit->missing_parts += plan->layout.owners;
    commit->marker = fd < 0 ? NULL : mark(fd);
    return fd < 0 || commit->marker;
}

void cfio_lead_sign(uint64_t id)
{
    struct marker *marker = find_commit(id)->marker;

    if (!marker || marker->is_signed)
        return;
    cfio_marker_sign(marker->fd);
    marker->is_signed = true;
}

static void take_part(struct commit *commit, const struct cfio_message *part)
{
    if (part->failure && !commit->failure) {
        commit->failure = part->failure;
        commit->failure_text = cfio_server_checked(strdup(cfio_wire_tail(part)));
    }
    if (--commit->missing_parts)
        return;

    struct cfio_packet landed;
    landed.message = CFIO_MESSAGE(CFIO_OP_LANDED, .stream = commit->stream, .id = commit->id,
                                  .failure = commit->failure);
    cfio_wire_print(&landed, "%s", commit->failure ? commit->failure_text : "");
    /* A failed commit keeps its marker, for good unless the program gets to know. */
    if (!commit->failure)
        forget(commit);
    cfio_courier_post(CFIO_LEDGER_SERVER, &landed.message);
}

void cfio_lead_handle(const struct cfio_message *message)
{
    struct commit *commit = find_commit(message->id);

    if (message->op == CFIO_OP_PART)
        take_part(commit, message);
    else
        forget(commit);
}

int cfio_lead_beat(void)
{
    struct marker *marker, *next;

    if (!markers)
        return -1;
    int64_t now_ns = cfio_now_ns();
    if (now_ns >= next_beat_ns) {
        HASH_ITER (hh, markers, marker, next)
            futimens(marker->fd, NULL);
        next_beat_ns = now_ns + CFIO_MARKER_BEAT_S * CFIO_NS_PER_S;
    }
    return (int)((next_beat_ns - now_ns) / CFIO_NS_PER_MS) + 1;
}
