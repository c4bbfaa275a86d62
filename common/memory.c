#include "common/memory.h"

#include "common/base.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEXT_BYTES (8 * CFIO_KIB)

/* The two versions of cgroups keep the same figures under different names. */
static const struct hierarchy {
    const char *entry; /* in /proc/self/cgroup, before the group's path */
    const char *mount, *limit, *usage, *inactive_cache, *active_cache;
} hierarchies[] = {
    {"\n0::", "/sys/fs/cgroup", "memory.max", "memory.current", "\ninactive_file ",
     "\nactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "\ntotal_inactive_file ", "\ntotal_active_file "},
};

/* Reads a file behind a newline, so that a key can ask for the start of any line. */
static char *read_text(const char *directory, const char *name, char text[TEXT_BYTES])
{
    char path[2 * PATH_MAX];
    ssize_t length = 0;

    snprintf(path, sizeof path, "%s/%s", directory, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        length = read(fd, text + 1, TEXT_BYTES - 2);
        close(fd);
    }
    text[0] = '\n';
    text[1 + MAX(length, 0)] = '\0';
    return text;
}

/* Zero if the key is missing or is followed by a word, such as "max". */
static uint64_t number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);

    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static void apply_group(const struct hierarchy *names, const char *group,
                        struct cfio_memory *memory)
{
    char text[TEXT_BYTES];
    uint64_t limit = number_after(read_text(group, names->limit, text), "\n");

    if (!limit)
        return;
    uint64_t used = number_after(read_text(group, names->usage, text), "\n");
    read_text(group, "memory.stat", text);
    uint64_t cache =
        number_after(text, names->inactive_cache) + number_after(text, names->active_cache);
    used -= MIN(used, cache);
    memory->total_bytes = MIN(memory->total_bytes, limit);
    memory->available_bytes = MIN(memory->available_bytes, limit - MIN(limit, used));
}

/* A batch system may limit any ancestor of the process's group. */
static void apply_hierarchy(const char *root, const struct hierarchy *names, const char *groups,
                            struct cfio_memory *memory)
{
    char group[PATH_MAX];
    const char *entry = strstr(groups, names->entry);

    if (!entry)
        return;
    entry += strlen(names->entry);
    snprintf(group, sizeof group, "%s%s%.*s", root, names->mount, (int)strcspn(entry, "\n"), entry);
    while (strlen(group) >= strlen(root) + strlen(names->mount)) {
        apply_group(names, group, memory);
        *strrchr(group, '/') = '\0';
    }
}

struct cfio_memory cfio_memory_read_at(const char *root)
{
    char text[TEXT_BYTES];

    read_text(root, "proc/meminfo", text);
    struct cfio_memory memory = {number_after(text, "\nMemTotal:") * CFIO_KIB,
                                 number_after(text, "\nMemAvailable:") * CFIO_KIB};
    read_text(root, "proc/self/cgroup", text);
    for (size_t i = 0; i < CFIO_COUNT(hierarchies); i++)
        apply_hierarchy(root, &hierarchies[i], text, &memory);
    return memory;
}

struct cfio_memory cfio_memory_read(void)
{
    return cfio_memory_read_at("");
}
