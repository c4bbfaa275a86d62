#include "common/identity.h"

#include "common/base.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

/*
 * File systems whose inode numbers and caches agree between hosts. Any other, NFS included, is a
 * different volume under each kernel: there a rank could read stale bytes after its server on
 * another host had written new ones.
 */
static const uint32_t coherent_types[] = {
    0x0bd00bd0, /* Lustre */
    0x47504653, /* GPFS */
    0x19830326, /* BeeGFS */
    0x00c36400, /* CephFS */
    0xaad7aaea, /* PanFS */
};

/* statfs asks every storage target on Lustre, so its answers are kept. */
static struct known_device {
    dev_t device;
    uint64_t volume; /* zero: unused */
} known[31];
static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;

static int read_kernel_id(uint64_t *id)
{
    char uuid[40] = "";
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return -errno;
    ssize_t length = read(fd, uuid, sizeof uuid - 1);
    close(fd);
    if (length < 36)
        return -EIO;
    /* Its first and last groups of digits are wholly random. */
    *id = strtoull(uuid, NULL, 16) << 32 ^ strtoull(uuid + 24, NULL, 16);
    return 0;
}

static int find_volume(const char *path, dev_t device, uint64_t *volume)
{
    struct statfs system;
    uint64_t kernel = 0;

    if (statfs(path, &system))
        return -errno;
    for (size_t i = 0; i < CFIO_COUNT(coherent_types); i++)
        if ((uint32_t)system.f_type == coherent_types[i]) {
            *volume = coherent_types[i];
            return 0;
        }
    int error = read_kernel_id(&kernel);
    *volume = kernel ^ device;
    return error;
}

int cfio_identity_of(const char *path, const struct stat *status, struct cfio_identity *identity)
{
    struct known_device *slot = &known[status->st_dev % CFIO_COUNT(known)];
    struct known_device found = {.device = status->st_dev};
    int error = 0;

    pthread_mutex_lock(&known_lock);
    if (!slot->volume || slot->device != found.device) {
        error = find_volume(path, found.device, &found.volume);
        if (!error)
            *slot = found;
    }
    *identity = (struct cfio_identity){slot->volume, status->st_ino};
    pthread_mutex_unlock(&known_lock);
    return error;
}

bool cfio_identity_matches(int fd, const char *path, const struct cfio_identity *identity,
                           struct stat *status)
{
    struct cfio_identity found;

    return !fstat(fd, status) && !cfio_identity_of(path, status, &found) &&
           cfio_identity_equal(&found, identity);
}
