#include "shim/pmpi/file_path.h"

#include "shim/guard/scope.h"
#include "shim/ledger.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

int cfio_path_readings(const char *name, const char *paths[CFIO_PATH_READINGS])
{
    const char *colon = strchr(name, ':');

    paths[0] = name;
    paths[1] = colon ? colon + 1 : NULL;
    return colon ? 2 : 1;
}

/* ROMIO's other drivers do not keep their bytes where pwrite would put them. */
static bool has_posix_prefix(const char *name)
{
    static const char *const prefixes[] = {"ufs:", "nfs:", "lustre:", "gpfs:", "xfs:", "panfs:"};

    for (size_t i = 0; i < CFIO_COUNT(prefixes); i++)
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

const char *cfio_path_opened(const char *name)
{
    const char *paths[CFIO_PATH_READINGS];

    if (cfio_path_readings(name, paths) == 1 || access(paths[1], F_OK) != 0)
        return name;
    return has_posix_prefix(name) && access(name, F_OK) != 0 ? paths[1] : NULL;
}

struct cfio_inodes cfio_path_hold(const char *name)
{
    const char *paths[CFIO_PATH_READINGS];
    struct cfio_inodes held = {0};
    struct stat status;

    for (int i = cfio_path_readings(name, paths); i-- > 0;) {
        if (stat(paths[i], &status) == 0 &&
            cfio_scope_may_be_forwarded(status.st_mode, status.st_uid)) {
            cfio_ledger_hold(status.st_ino);
            held.numbers[held.count++] = status.st_ino;
        }
    }
    return held;
}

void cfio_path_release(const struct cfio_inodes *held)
{
    for (int i = 0; i < held->count; i++)
        cfio_ledger_release(held->numbers[i]);
}
