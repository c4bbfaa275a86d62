#include "shim/staging.h"

#include "common/job.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/stats.h"
#include "rdma/wire.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

#define NO_BLOCK SIZE_MAX

enum {
    MIN_BLOCKS = 4,  /* a client may have these whatever its neighbours hold */
    SHORT_SHARE = 20 /* a host with less than a twentieth free is short of memory */
};

/* Kept warm beyond what is in use, so that the next output step finds its pages ready. */
#define AHEAD_BYTES (128 * CFIO_MIB)

/* Warming slows the program's output calls, so beyond a margin it gives way to them. */
#define OUTPUT_PAUSE_NS (200 * CFIO_NS_PER_MS)

#define ENDING_PAUSE_NS (10 * CFIO_NS_PER_MS)

struct stack {
    uint32_t *blocks;
    size_t count;
};

static char *base;
static size_t block_bytes;
static size_t block_count;
static size_t max_pieces; /* bounds the servers' memory for descriptors */
static size_t ahead_blocks;
static uint64_t pool_bytes; /* zero: the cap is this client's own */

/* The writer's. */
static uint32_t *pieces_in; /* each block's pieces in flight */
static size_t pieces;
static size_t current = NO_BLOCK;
static size_t current_used;

/* Shared with the tending thread. A block on neither stack is in use, or being warmed or dropped.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wanted = PTHREAD_COND_INITIALIZER;
static struct stack warm, cold; /* the block used last comes back first */
static struct cfio_host_pool *pool;
static bool host_is_short, is_ending;
static _Atomic size_t resident_blocks, used_blocks;

static uint64_t choose_cap(void)
{
    uint64_t cap = cfio_settings.buffer_bytes;
    struct rlimit limit;

    if (!cap)
        cap = pool_bytes = cfio_memory_read().total_bytes / CFIO_MEMORY_POOL_SHARE;
    /* The region is a file to the kernel, and must leave the program most of its addresses. */
    if (!getrlimit(RLIMIT_FSIZE, &limit))
        cap = MIN(cap, limit.rlim_cur);
    if (!getrlimit(RLIMIT_AS, &limit))
        cap = MIN(cap, limit.rlim_cur / CFIO_MEMORY_POOL_SHARE);
    return MAX(cap, CFIO_BUFFER_MIN_BYTES);
}

static bool pool_grants_block(bool needed_now)
{
    if (!pool)
        return true;
    /* Warming ahead leaves half of the pool to the ranks that turn out to write. */
    uint64_t limit = needed_now ? pool_bytes : pool_bytes / 2;
    if (atomic_fetch_add(&pool->staging_bytes, block_bytes) < limit || resident_blocks < MIN_BLOCKS)
        return true;
    atomic_fetch_sub(&pool->staging_bytes, block_bytes);
    if (needed_now)
        pool->starved_at_ns = cfio_now_ns();
    return false;
}

static void return_cold(size_t block)
{
    cold.blocks[cold.count++] = (uint32_t)block;
    resident_blocks--;
    if (pool)
        atomic_fetch_sub(&pool->staging_bytes, block_bytes);
}

/* Warms one more block, without the lock meanwhile. */
static bool grow(bool needed_now)
{
    if (!cold.count || (host_is_short && resident_blocks >= MIN_BLOCKS) ||
        !pool_grants_block(needed_now))
        return false;
    size_t block = cold.blocks[--cold.count];
    resident_blocks++;
    pthread_mutex_unlock(&lock);
    int error = cfio_region_warm(block);
    pthread_mutex_lock(&lock);
    if (error) {
        return_cold(block);
        return false;
    }
    warm.blocks[warm.count++] = (uint32_t)block;
    return true;
}

static void shrink(void)
{
    size_t block = warm.blocks[--warm.count];

    pthread_mutex_unlock(&lock);
    cfio_region_drop(block);
    pthread_mutex_lock(&lock);
    return_cold(block);
}

int cfio_staging_open(void)
{
    uint64_t cap = choose_cap();

    for (block_bytes = CFIO_PIECE_MAX_BYTES; block_bytes * MIN_BLOCKS > cap;)
        block_bytes /= 2;
    block_count = cap / block_bytes;
    max_pieces = MIN(MAX(cap / (4 * CFIO_KIB), 1024), 65536);
    ahead_blocks =
        MIN(AHEAD_BYTES, pool_bytes ? cap / 2 / (size_t)cfio_job.host_clients : cap) / block_bytes;
    pool = pool_bytes ? cfio_job.host_pool : NULL;

    pieces_in = calloc(3 * block_count, sizeof *pieces_in);
    if (!pieces_in)
        return -ENOMEM;
    warm.blocks = pieces_in + block_count;
    cold.blocks = warm.blocks + block_count;
    for (size_t block = block_count; block-- > 0;)
        cold.blocks[cold.count++] = (uint32_t)block;

    int error = cfio_region_create(block_bytes, block_count, (void **)&base);
    if (error)
        return error;
    /* With one block, which is never given back, a writer can always go on. */
    pthread_mutex_lock(&lock);
    error = grow(true) ? 0 : -ENOMEM;
    pthread_mutex_unlock(&lock);
    cfio_staging_report();
    return error;
}

void cfio_staging_leave_pool(void)
{
    pthread_mutex_lock(&lock);
    pool = NULL;
    ahead_blocks = 0;
    pthread_mutex_unlock(&lock);
}

static void recycle(size_t block)
{
    pthread_mutex_lock(&lock);
    warm.blocks[warm.count++] = (uint32_t)block;
    used_blocks--;
    pthread_mutex_unlock(&lock);
}

static void retire_current(void)
{
    if (current != NO_BLOCK && !pieces_in[current])
        recycle(current);
    current = NO_BLOCK;
}

void cfio_staging_close(void)
{
    retire_current();
    pthread_mutex_lock(&lock);
    while (warm.count)
        shrink();
    pthread_mutex_unlock(&lock);
}

bool cfio_staging_runs_low(size_t min_bytes)
{
    return current == NO_BLOCK || block_bytes - current_used < min_bytes || pieces >= max_pieces;
}

static bool next_block(void)
{
    retire_current();
    pthread_mutex_lock(&lock);
    if (warm.count || grow(true)) {
        current = warm.blocks[--warm.count];
        current_used = 0;
        used_blocks++;
    }
    /* Warming slows the writer's copy, so it starts only when the stock is nearly gone. */
    if (warm.count == ahead_blocks / 8 && cold.count)
        pthread_cond_signal(&wanted);
    pthread_mutex_unlock(&lock);
    return current != NO_BLOCK;
}

void *cfio_staging_reserve(size_t min_bytes, size_t *bytes)
{
    if (pieces >= max_pieces || (cfio_staging_runs_low(min_bytes) && !next_block()))
        return NULL;
    *bytes = MIN(MAX(*bytes, min_bytes), block_bytes - current_used);
    return base + current * block_bytes + current_used;
}

struct cfio_ref cfio_staging_peek(size_t bytes)
{
    return cfio_region_ref(current * block_bytes + current_used, bytes);
}

struct cfio_ref cfio_staging_take(size_t bytes)
{
    struct cfio_ref ref = cfio_staging_peek(bytes);

    current_used += roundup(bytes, CFIO_PIECE_ALIGN);
    pieces_in[current]++;
    pieces++;
    return ref;
}

bool cfio_staging_release(uint64_t offset)
{
    size_t block = offset / block_bytes;

    if (block >= block_count || !pieces_in[block])
        return false;
    pieces--;
    if (--pieces_in[block] == 0 && block != current)
        recycle(block);
    return true;
}

size_t cfio_staging_used_bytes(void)
{
    size_t unfilled = current == NO_BLOCK  ? 0
                      : pieces_in[current] ? block_bytes - current_used
                                           : block_bytes;

    return used_blocks * block_bytes - unfilled;
}

void cfio_staging_report(void)
{
    cfio_stats_staging(cfio_staging_used_bytes(), resident_blocks * block_bytes,
                       block_count * block_bytes);
}

static void sleep_and_measure(int64_t sleep_ns)
{
    int64_t until_ns = cfio_now_ns() + sleep_ns;
    struct timespec until = {until_ns / CFIO_NS_PER_S, until_ns % CFIO_NS_PER_S};

    if (pthread_cond_clockwait(&wanted, &lock, CLOCK_MONOTONIC, &until) != ETIMEDOUT)
        return;
    pthread_mutex_unlock(&lock);
    struct cfio_memory memory = cfio_memory_read();
    pthread_mutex_lock(&lock);
    host_is_short = memory.available_bytes < memory.total_bytes / SHORT_SHARE;
}

bool cfio_staging_tend(void)
{
    uint64_t activity = cfio_stats_activity();
    bool worked = false;

    pthread_mutex_lock(&lock);
    int64_t starved_at_ns = pool ? pool->starved_at_ns : 0;
    bool give_back = is_ending || host_is_short ||
                     (starved_at_ns && cfio_now_ns() - starved_at_ns < 2 * CFIO_NS_PER_S);
    if (!give_back) {
        /* Until the first output the whole stock is wanted; later, a margin over the peak. */
        worked = (resident_blocks < ahead_blocks || warm.count <= ahead_blocks / 4) &&
                 ahead_blocks && grow(false);
    } else if (warm.count > MIN_BLOCKS) {
        shrink();
        worked = true;
    }
    if (!worked)
        sleep_and_measure(is_ending ? ENDING_PAUSE_NS : CFIO_NS_PER_S);
    else if (!give_back && warm.count > ahead_blocks / 4 + 1 && cfio_stats_activity() != activity)
        sleep_and_measure(OUTPUT_PAUSE_NS);
    pthread_mutex_unlock(&lock);
    return worked;
}

void cfio_staging_wind_down(void)
{
    pthread_mutex_lock(&lock);
    is_ending = true;
    pthread_cond_signal(&wanted);
    pthread_mutex_unlock(&lock);
}
