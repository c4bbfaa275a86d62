/*
 * CFIO_EXCLUDE. A file that is excluded under one spelling and forwarded under another would be
 * read before it has landed, so both globs and paths have their directories resolved first.
 */
#include "common/log.h"
#include "common/settings_table.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SEPARATORS ":,"
#define WILDCARDS  "*?[\\"

/* Replaces a directory's path by its real one, without "/" at the end: the root becomes "". */
static bool resolve_directory(char path[PATH_MAX])
{
    char link[32];
    /* Raw calls, because the guard asks from inside its wrappers of open and close. */
    long fd = syscall(SYS_openat, AT_FDCWD, *path ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return false;
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", (int)fd);
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);

    syscall(SYS_close, fd);
    if (length <= 0)
        return false;
    path[length == 1 ? 0 : length] = '\0';
    return true;
}

struct glob_list {
    char *end;
    const char *limit; /* leaves room for the empty string that ends the list */
};

static void append_byte(struct glob_list *list, char byte)
{
    if (list->end < list->limit)
        *list->end++ = byte;
}

static void append_glob(struct glob_list *list, const char *glob)
{
    do
        append_byte(list, *glob);
    while (*glob++);
}

/* Appends the glob with the real path in place of its longest leading directory that exists. */
static void append_resolved(struct glob_list *list, const char *glob)
{
    char directory[PATH_MAX];

    for (size_t length = strcspn(glob, WILDCARDS) + 1; length-- > 0;) {
        if (length > 0 && glob[length] && glob[length - 1] != '/')
            continue;
        snprintf(directory, sizeof directory, "%.*s", (int)length, glob);
        if (!resolve_directory(directory))
            continue;
        for (const char *byte = directory; *byte; byte++) {
            if (strchr(WILDCARDS, *byte))
                append_byte(list, '\\');
            append_byte(list, *byte);
        }
        if (glob[length] || !*directory)
            append_byte(list, '/');
        append_glob(list, glob[length] || *directory ? glob + length : "*");
        return;
    }
}

/* Copies the next glob without the spaces around it, and returns the text after it. */
static const char *next_glob(const char *text, char glob[PATH_MAX])
{
    size_t length = 0;

    for (text += strspn(text, SEPARATORS " "); *text && !strchr(SEPARATORS, *text); text++) {
        if (text[0] == '\\' && text[1])
            glob[length++] = *text++;
        glob[length++] = *text;
    }
    while (length > 0 && glob[length - 1] == ' ')
        length--;
    glob[length] = '\0';
    return text;
}

int cfio_settings_compile_globs(struct cfio_settings *settings)
{
    char *globs = settings->exclude_globs;
    struct glob_list list = {globs, globs + sizeof settings->exclude_globs - 1};
    char glob[PATH_MAX];

    for (const char *text = next_glob(settings->exclude, glob); *glob;
         text = next_glob(text, glob)) {
        bool anywhere = glob[0] == '*' || !strchr(glob, '/');

        for (size_t length = strlen(glob); length > 1 && glob[length - 1] == '/'; length--)
            glob[length - 1] = '\0';
        if (anywhere)
            append_glob(&list, glob);
        append_resolved(&list, glob);
    }
    if (list.end < list.limit)
        return 0;
    cfio_log(CFIO_LOG_ERROR, "CFIO_EXCLUDE has too many globs: join some with wildcards");
    return -EINVAL;
}

/* Finds where a path leads, short of following its last name. */
static bool locate(const char *path, const char *name, char location[PATH_MAX])
{
    if (name - path >= PATH_MAX)
        return false;
    *(char *)mempcpy(location, path, (size_t)(name - path)) = '\0';
    if (!resolve_directory(location))
        return false;
    size_t room = PATH_MAX - strlen(location);

    return (size_t)snprintf(location + strlen(location), room, "/%s", name) < room;
}

static bool matches(const char *globs, const char *path)
{
    char location[PATH_MAX];
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    bool located = locate(path, name, location);

    for (const char *glob = globs; *glob; glob += strlen(glob) + 1)
        if (strchr(glob, '/') ? located && fnmatch(glob, location, FNM_LEADING_DIR) == 0
                              : fnmatch(glob, name, 0) == 0)
            return true;
    return false;
}

bool cfio_settings_excludes(const struct cfio_settings *settings, const char *path)
{
    if (!settings->exclude_globs[0] || !path)
        return false;

    int saved_errno = errno;
    /* In a multibyte locale fnmatch allocates. glibc's "C" locale is a static object. */
    locale_t previous = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    bool excluded = matches(settings->exclude_globs, path);

    uselocale(previous);
    errno = saved_errno;
    return excluded;
}
