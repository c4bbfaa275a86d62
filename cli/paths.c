#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const struct cfio_install *cfio_install(void)
{
    static struct cfio_install install;

    if (!realpath("/proc/self/exe", install.command))
        cfio_fatal("cannot find the cfio command itself: /proc/self/exe: %m");
    snprintf(install.library, sizeof install.library, "%.*s/" CFIO_LIBRARY_NAME,
             (int)(strrchr(install.command, '/') - install.command), install.command);
    return &install;
}

const char *cfio_install_preload_fault(void)
{
    const char *library = cfio_install()->library;

    if (access(library, R_OK) != 0)
        return strerror(errno);
    return strpbrk(library, " :") ? "LD_PRELOAD cannot hold a path with a space or a colon" : NULL;
}

/* Ours goes last, and replaces another build's: ASan's run time, for one, must be first. */
char *cfio_install_preload(void)
{
    const char *fault = cfio_install_preload_fault(), *present = getenv("LD_PRELOAD");
    char *others = strdup(present ? present : ""), *rest = others, *list = NULL;
    size_t bytes;
    FILE *out = open_memstream(&list, &bytes);

    if (fault)
        cfio_fatal("%s: %s; install cfioshim again", cfio_install()->library, fault);
    if (!others || !out)
        cfio_fatal("out of memory");
    for (const char *other; (other = strsep(&rest, ": "));)
        if (*other && strcmp(basename(other), CFIO_LIBRARY_NAME) != 0)
            fprintf(out, "%s:", other);
    fputs(cfio_install()->library, out);
    if (fclose(out) != 0)
        cfio_fatal("out of memory");
    free(others);
    return list;
}

static bool is_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool cfio_find_program(const char *name, char path[PATH_MAX])
{
    const char *directories = getenv("PATH");

    if (strchr(name, '/') || !directories)
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path);
    for (;; directories++) {
        int length = (int)strcspn(directories, ":");

        if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, directories, length ? "" : ".", name) <
                PATH_MAX &&
            is_program(path))
            return true;
        directories += length;
        if (!*directories)
            return false;
    }
}
