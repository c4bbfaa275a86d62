/* What `cfio doctor` checks of the host. */
#include "cli/doctor.h"

#include "common/memory.h"
#include "common/settings.h"
#include "report/text.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#define DEVICES "/sys/class/infiniband/"

/* With less than this for a whole host, most models' writers would wait for room. */
#define SMALL_POOL_BYTES (256 * CFIO_MIB)

static bool is_active(const char *state_path)
{
    char state[32] = "";
    FILE *file = fopen(state_path, "re");
    bool active = file && fgets(state, sizeof state, file) && strstr(state, ": ACTIVE");

    if (file)
        fclose(file);
    return active;
}

/* Returns whether verbs can be used. Doing without is a fault only if the settings ask for it. */
static bool check_rdma(void)
{
    bool needed = cfio_settings.transport == CFIO_TRANSPORT_VERBS, usable = false;
    enum cfio_verdict lack = needed ? CFIO_VERDICT_FAULT : CFIO_VERDICT_NOTE;
    glob_t ports = {0};
    size_t active = 0;

    glob(DEVICES "*/ports/*/state", 0, NULL, &ports);
    for (size_t index = 0; index < ports.gl_pathc; index++)
        active += is_active(ports.gl_pathv[index]);
    if (!ports.gl_pathc && needed)
        CFIO_FAULT("RDMA", "unset CFIO_TRANSPORT", "no device, but CFIO_TRANSPORT=verbs");
    else if (!ports.gl_pathc)
        CFIO_OK("RDMA", "no device: shared memory is used within a host, and TCP between hosts");
    else if (!active)
        cfio_finding(lack, "RDMA", "see `ibv_devinfo`, and ask for the link to be brought up",
                     "no port is active, which leaves TCP between hosts");
    else if (!dlopen("libibverbs.so.1", RTLD_LAZY))
        cfio_finding(lack, "RDMA", "install libibverbs and its providers (rdma-core)",
                     "a port is active, but %s", dlerror());
    else
        usable = true;
    if (usable)
        CFIO_OK("RDMA", "%zu active port%s", active, cfio_text_plural(active));
    globfree(&ports);
    return usable;
}

static void check_locked_memory(bool verbs, uint64_t staging_bytes)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_MEMLOCK, &limit);
    struct cfio_figure size = cfio_text_bytes(limit.rlim_cur);
    if (limit.rlim_cur == RLIM_INFINITY)
        CFIO_OK("ulimit -l", "unlimited");
    else if (!verbs)
        CFIO_OK("ulimit -l", "%s, which matters only with RDMA", size.text);
    else if (limit.rlim_cur >= staging_bytes)
        CFIO_OK("ulimit -l", "%s", size.text);
    else
        CFIO_NOTE("ulimit -l",
                  "put `ulimit -l unlimited` in the job script; if that is refused, ask the "
                  "administrator to raise memlock",
                  "%s: a client can register no more of its %s buffer for RDMA", size.text,
                  cfio_text_bytes(staging_bytes).text);
}

/* Returns the most that one client may stage. */
static uint64_t check_memory(void)
{
    struct cfio_memory memory = cfio_memory_read();
    uint64_t cap = cfio_settings.buffer_bytes, pool = memory.total_bytes / CFIO_MEMORY_POOL_SHARE;
    struct cfio_figure total = cfio_text_bytes(memory.total_bytes);
    struct cfio_figure staging = cfio_text_bytes(cap ? cap : pool);

    if (cap > memory.available_bytes)
        CFIO_NOTE("memory", "lower CFIO_BUFFER_SIZE, or unset it",
                  "each client may stage %s, but only %s of %s is available", staging.text,
                  cfio_text_bytes(memory.available_bytes).text, total.text);
    else if (cap)
        CFIO_OK("memory", "%s, of which each client may stage %s", total.text, staging.text);
    else if (pool < SMALL_POOL_BYTES)
        CFIO_NOTE("memory", "ask the scheduler for more memory, or set CFIO_BUFFER_SIZE",
                  "%s, which leaves this host's clients only %s for staging", total.text,
                  staging.text);
    else
        CFIO_OK("memory", "%s, of which this host's clients share %s for staging", total.text,
                staging.text);
    return cap ? cap : pool;
}

void cfio_doctor_host(void)
{
    uint64_t staging_bytes = check_memory();

    check_locked_memory(check_rdma(), staging_bytes);
}
