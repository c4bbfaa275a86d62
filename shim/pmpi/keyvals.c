#include "shim/pmpi/keyvals.h"

#include "common/log.h"
#include "shim/pmpi/object.h"

#include <pthread.h>
#include <stdlib.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum holder {
    SELF,
    WORLD,
    HOLDERS,
};

struct entry {
    int key;
    struct cfio_keyval keyval;
    uint64_t set_at[HOLDERS]; /* orders the attributes; zero if there is none */
    UT_hash_handle hh;
};

/* Never held across a call to MPI or to the program. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries;
static uint64_t stores;
static bool is_finalizing;

static struct entry *find(int key)
{
    struct entry *entry;

    HASH_FIND_INT(entries, &key, entry);
    return entry;
}

static struct entry *add(int key)
{
    struct entry *entry = calloc(1, sizeof *entry);

    if (entry) {
        entry->key = key;
        HASH_ADD_INT(entries, key, entry);
    }
    if (!entry || !entry->hh.tbl)
        cfio_fatal("no memory for an attribute key");
    return entry;
}

void cfio_keyval_put(int key, struct cfio_keyval keyval)
{
    pthread_mutex_lock(&lock);
    struct entry *entry = find(key);
    if (!entry)
        entry = add(key);
    entry->keyval = keyval;
    entry->set_at[SELF] = entry->set_at[WORLD] = 0;
    pthread_mutex_unlock(&lock);
}

struct cfio_keyval cfio_keyval_get(int key)
{
    pthread_mutex_lock(&lock);
    const struct entry *entry = find(key);
    struct cfio_keyval keyval = entry ? entry->keyval : (struct cfio_keyval){0};
    pthread_mutex_unlock(&lock);
    return keyval;
}

static void stamp(enum holder holder, int key, bool is_set)
{
    pthread_mutex_lock(&lock);
    struct entry *entry = find(key);
    if (entry)
        entry->set_at[holder] = is_set ? ++stores : 0;
    pthread_mutex_unlock(&lock);
}

static bool is_stamped(enum holder holder, int key)
{
    pthread_mutex_lock(&lock);
    const struct entry *entry = find(key);
    bool stamped = entry && entry->set_at[holder];
    pthread_mutex_unlock(&lock);
    return stamped;
}

static enum holder holder_of(MPI_Comm comm)
{
    if (!cfio_world_is_carved())
        return HOLDERS;
    if (comm == MPI_COMM_SELF)
        return SELF;
    return cfio_world_map(comm) == cfio_world.inner ? WORLD : HOLDERS;
}

void cfio_keyval_was_set(MPI_Comm comm, int key)
{
    enum holder holder = holder_of(comm);
    cfio_callback *delete = holder == HOLDERS ? NULL : cfio_keyval_get(key).delete;

    /* ROMIO shuts down in a callback of its own, and a profiler may still need it after us. */
    if (!delete || cfio_object_is_mpi(delete))
        return;
    /* A new value makes the attribute the newest under Open MPI alone. */
    if (CFIO_IS_OPEN_MPI || !is_stamped(holder, key))
        stamp(holder, key, true);
}

void cfio_keyval_was_deleted(MPI_Comm comm, int key)
{
    enum holder holder = holder_of(comm);

    if (holder != HOLDERS)
        stamp(holder, key, false);
}

int cfio_keyval_delete_result(int error)
{
    /* Open MPI's MPI_Finalize ignores it. */
    return CFIO_IS_OPEN_MPI && is_finalizing ? MPI_SUCCESS : error;
}

static bool take_newest(enum holder holder, int *key)
{
    struct entry *newest = NULL;

    pthread_mutex_lock(&lock);
    for (struct entry *entry = entries; entry; entry = entry->hh.next)
        if (entry->set_at[holder] > (newest ? newest->set_at[holder] : 0))
            newest = entry;
    if (newest) {
        newest->set_at[holder] = 0;
        *key = newest->key;
    }
    pthread_mutex_unlock(&lock);
    return newest != NULL;
}

int cfio_keyval_finalize(void)
{
    const MPI_Comm comms[HOLDERS] = {[SELF] = MPI_COMM_SELF, [WORLD] = cfio_world.inner};
    int result = MPI_SUCCESS, key;

    is_finalizing = true;
    for (enum holder holder = SELF; holder < (CFIO_FINALIZE_CLEARS_WORLD ? HOLDERS : WORLD);
         holder++) {
        while (take_newest(holder, &key)) {
            int error = CFIO_REAL(PMPI_Comm_delete_attr)(comms[holder], key);

            if (error != MPI_SUCCESS)
                result = error;
        }
    }
    return result;
}
