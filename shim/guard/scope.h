/* The bracket around the guard's own work, which decides whether there is any. */
#pragma once

#include "shim/client.h"

#include <fcntl.h>
#include <sys/stat.h>

/* A file as the *at calls name it. With AT_EMPTY_PATH and an empty path it is `directory` itself.
 */
struct cfio_place {
    int directory;
    const char *path;
    int flags;
};

#define CFIO_AT(directory, path, flags) ((struct cfio_place){directory, path, flags})
#define CFIO_PATH(path)                 CFIO_AT(AT_FDCWD, path, 0)
#define CFIO_LINK(path)                 CFIO_AT(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW)
#define CFIO_FD(fd)                     CFIO_AT(fd, "", AT_EMPTY_PATH)

struct cfio_scope {
    int saved_errno;
    int cancel_state;
    int64_t begin_ns; /* of the first question that might wait, or zero */
};

/* Makes this process the one that the guard works for. */
void cfio_scope_start(void);

/* True after that, also in a child. */
bool cfio_scope_has_started(void);

/* False before that, and in a child. After vfork only this tells, since the memory is shared. */
bool cfio_scope_is_client(void);

/* Before this thread starts a child that shares its memory, as vfork does. */
void cfio_scope_lend_memory(void);

/* Whether the program itself is calling, in a running client. Takes no system call. */
static inline bool cfio_scope_is_program(void)
{
    return cfio_client_is_on() && cfio_thread_inside == 0;
}

/* If true, this thread is now inside and cannot be cancelled, and must call cfio_scope_leave. */
bool cfio_scope_enter(struct cfio_scope *scope);

/* Call before asking the ledger, so that a wait is reported. */
void cfio_scope_may_wait(struct cfio_scope *scope);

/* Charges a wait to `place`, and restores errno. */
void cfio_scope_leave(struct cfio_scope *scope, struct cfio_place place);

/* Whether a file is of the only kind that is ever forwarded. */
bool cfio_scope_may_be_forwarded(mode_t mode, uid_t owner);

/* The path of a place from the working directory: its own string, or one built in `buffer`. */
const char *cfio_place_path(struct cfio_place place, char buffer[PATH_MAX]);
