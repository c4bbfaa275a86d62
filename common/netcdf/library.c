#include "common/netcdf/library.h"

#include "common/netcdf/buffer.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

static struct cfio_nc_library *libraries;
static pthread_mutex_t libraries_lock = PTHREAD_MUTEX_INITIALIZER;

/* A lookup by handle finds the library's own function, never the shim's wrapper. */
#define BIND(member, name) ((library->member = dlsym(library->object, name)) != NULL)

static void bind_functions(struct cfio_nc_library *library)
{
    library->can_replay_classic =
        BIND(create, "nc__create_mp") && BIND(open, "nc__open_mp") &&
        BIND(open_memory, "nc_open_mem") && BIND(close, "nc_close") && BIND(abort, "nc_abort") &&
        BIND(set_default_format, "nc_set_default_format") && BIND(find_handle, "NC_check_id") &&
        BIND(move_handle, "move_in_NCList") && library->path;
    library->can_replay_netcdf4 =
        library->can_replay_classic && BIND(get_chunk_cache, "nc_get_chunk_cache") &&
        BIND(set_chunk_cache, "nc_set_chunk_cache") && BIND(get_alignment, "nc_get_alignment") &&
        BIND(set_alignment, "nc_set_alignment") && BIND(count_plugin_paths, "H5PLsize") &&
        BIND(get_plugin_path, "H5PLget") && BIND(add_plugin_path, "H5PLappend");
    dlerror(); /* The program must not see our failed lookups. */
}

const struct cfio_nc_library *cfio_nc_library_load(const char *path)
{
    void *object = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    struct cfio_nc_library *library;

    if (!object)
        return NULL;
    pthread_mutex_lock(&libraries_lock);
    LL_SEARCH_SCALAR(libraries, library, object, object);
    if (!library && (library = calloc(1, sizeof *library))) {
        library->object = object;
        library->path = realpath(path, NULL);
        bind_functions(library);
        LL_PREPEND(libraries, library);
    }
    pthread_mutex_unlock(&libraries_lock);
    return library;
}

struct cfio_nc_handle *cfio_nc_library_handle(const struct cfio_nc_library *library, int ncid)
{
    struct cfio_nc_handle *handle;

    if (!library->can_replay_classic || library->find_handle(ncid, &handle) ||
        handle->ncid != ncid || handle->table->dispatch_version != NC_DISPATCH_VERSION)
        return NULL;
    return handle;
}

char *cfio_nc_library_plugin_paths(const struct cfio_nc_library *library)
{
    struct cfio_nc_buffer paths = {0};
    unsigned count = 0;
    int status = NC_NOERR;

    (void)library->count_plugin_paths(&count);
    for (unsigned i = 0; i < count && !status; i++) {
        char path[PATH_MAX];
        ssize_t length = library->get_plugin_path(i, path, sizeof path);

        if (length <= 0 || length >= PATH_MAX)
            continue;
        path[length] = ':';
        status = cfio_nc_buffer_append(&paths, path, (size_t)length + 1);
    }
    if (status || cfio_nc_buffer_append(&paths, "", 1))
        cfio_nc_buffer_free(&paths);
    return paths.data;
}

/* `entry` includes its colon. */
static bool has_entry(const char *paths, const char *entry, size_t length)
{
    for (const char *end; (end = strchr(paths, ':')); paths = end + 1)
        if (!strncmp(paths, entry, length))
            return true;
    return false;
}

int cfio_nc_library_add_plugin_paths(const struct cfio_nc_library *library, const char *paths)
{
    char *known = cfio_nc_library_plugin_paths(library);
    int status = known ? NC_NOERR : NC_ENOMEM;

    for (const char *end; !status && (end = strchr(paths, ':')); paths = end + 1) {
        size_t length = (size_t)(end - paths);

        if (has_entry(known, paths, length + 1))
            continue;
        char *path = strndup(paths, length);
        status = !path ? NC_ENOMEM : library->add_plugin_path(path) < 0 ? NC_EHDFERR : NC_NOERR;
        free(path);
    }
    free(known);
    return status;
}
