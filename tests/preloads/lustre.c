/* Makes every file system look like Lustre, whose files are known by inode number on any host. */
#include <dlfcn.h>
#include <sys/vfs.h>

int statfs(const char *path, struct statfs *system)
{
    int result = ((__typeof__(&statfs))dlsym(RTLD_NEXT, "statfs"))(path, system);

    system->f_type = 0x0bd00bd0;
    return result;
}
