#include "shim/guard/scope.h"

#include "common/path.h"
#include "shim/ledger.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Shorter than this, the ledger has answered without waiting for storage. */
#define SHORTEST_WAIT_NS 200000

static _Atomic pid_t client_pid;
static uid_t client_uid;

/* These spare most calls a getpid. The kernel clears the page in a child, however it was forked. */
static const bool *is_unforked;
static CFIO_THREAD_LOCAL bool has_lent_memory;

void cfio_scope_lend_memory(void)
{
    has_lent_memory = true;
}

void cfio_scope_start(void)
{
    bool *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (page != MAP_FAILED) {
        *page = madvise(page, sizeof *page, MADV_WIPEONFORK) == 0;
        is_unforked = page;
    }
    client_uid = geteuid();
    /* Pairs with the load in cfio_scope_is_client. */
    atomic_store_explicit(&client_pid, getpid(), memory_order_release);
}

bool cfio_scope_has_started(void)
{
    return atomic_load_explicit(&client_pid, memory_order_relaxed) != 0;
}

bool cfio_scope_is_client(void)
{
    pid_t pid = atomic_load_explicit(&client_pid, memory_order_acquire);

    return pid && ((is_unforked && *is_unforked && !has_lent_memory) || pid == getpid());
}

bool cfio_scope_may_be_forwarded(mode_t mode, uid_t owner)
{
    return S_ISREG(mode) && owner == client_uid;
}

bool cfio_scope_enter(struct cfio_scope *scope)
{
    if (!cfio_scope_is_program() || !cfio_scope_is_client())
        return false;
    scope->saved_errno = errno;
    scope->begin_ns = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &scope->cancel_state);
    cfio_thread_inside++;
    return true;
}

void cfio_scope_may_wait(struct cfio_scope *scope)
{
    if (!scope->begin_ns && !cfio_ledger_is_idle())
        scope->begin_ns = cfio_now_ns();
}

/* Not inlined, so that a call that does not wait stays light on a signal handler's stack. */
__attribute__((noinline)) static void report_wait(struct cfio_place place, int64_t begin_ns)
{
    char buffer[PATH_MAX];
    const char *path = place.path ? cfio_place_path(place, buffer) : NULL;

    cfio_stats_span(path ? cfio_stats_file(path) : NULL, CFIO_SPAN_GUARD, begin_ns);
}

void cfio_scope_leave(struct cfio_scope *scope, struct cfio_place place)
{
    if (scope->begin_ns && cfio_now_ns() - scope->begin_ns >= SHORTEST_WAIT_NS)
        report_wait(place, scope->begin_ns);
    cfio_thread_inside--;
    pthread_setcancelstate(scope->cancel_state, NULL);
    errno = scope->saved_errno;
}

const char *cfio_place_path(struct cfio_place place, char buffer[PATH_MAX])
{
    if (place.directory == AT_FDCWD || place.path[0] == '/')
        return place.path;
    ssize_t length = cfio_path_of_descriptor(place.directory, buffer);
    size_t name_bytes = strlen(place.path);

    if (length < 0 || (size_t)length + 1 + name_bytes >= PATH_MAX)
        return place.path;
    if (name_bytes)
        buffer[length++] = '/';
    memcpy(buffer + length, place.path, name_bytes + 1);
    return buffer;
}
