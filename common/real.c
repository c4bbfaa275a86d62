#include "common/real.h"

#include "common/log.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>

struct nth_object {
    int remaining;
    char path[PATH_MAX];
};

static int copy_nth_path(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct nth_object *nth = argument;

    (void)size;
    if (nth->remaining-- > 0)
        return 0;
    snprintf(nth->path, sizeof nth->path, "%s", object->dlpi_name);
    return 1;
}

static bool is_ours(void *address)
{
    static char anchor;
    Dl_info found, self;

    return dladdr(address, &found) && dladdr(&anchor, &self) && found.dli_fbase == self.dli_fbase;
}

/* dlopen inside dl_iterate_phdr can deadlock with another thread, so objects are taken singly. */
static void *find_in_local_objects(const char *name)
{
    for (int index = 1;; index++) {
        struct nth_object nth = {.remaining = index};

        if (!dl_iterate_phdr(copy_nth_path, &nth))
            return NULL;
        void *object = dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!object)
            continue;
        void *found = dlsym(object, name);
        if (found && !is_ours(found))
            return found; /* The open handle keeps the address valid. */
        dlclose(object);
    }
}

static void *find(void *scope, const char *name)
{
    int saved_errno = errno;
    void *found = dlsym(scope, name);

    if (!found) {
        found = find_in_local_objects(name);
        dlerror(); /* The program must not see our failed lookups. */
    }
    errno = saved_errno;
    return found;
}

static void *require(void *found, const char *name)
{
    if (!found)
        cfio_fatal("no loaded library defines %s; build cfioshim with the program's libraries",
                   name);
    return found;
}

void *cfio_real_find(const char *name)
{
    return find(RTLD_NEXT, name);
}

void *cfio_real_require(const char *name)
{
    return require(find(RTLD_NEXT, name), name);
}

void *cfio_real_variable(const char *name)
{
    return require(find(RTLD_DEFAULT, name), name);
}
