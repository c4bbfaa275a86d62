#include "shim/pmpi/datatype.h"

#include "shim/pmpi/world.h"

#include <pthread.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct entry {
    struct cfio_datatype datatype; /* first, so that the two pointers convert */
    MPI_Datatype handle;
    atomic_int references;
    UT_hash_handle hh;
};

/* MPI calls `forget` under its own lock, so no MPI call is made under this one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int keyval;          /* its attribute tells us when a handle is about to be reused */
static MPI_Comm quiet_comm; /* this rank alone, returning its errors */

void cfio_datatype_put(const struct cfio_datatype *datatype)
{
    struct entry *entry = (struct entry *)datatype;

    if (entry && atomic_fetch_sub(&entry->references, 1) == 1) {
        cfio_pattern_clear(&entry->datatype.pattern);
        free(entry);
    }
}

static int copy_nothing(MPI_Datatype type, int key, void *state, void *in, void *out, int *copied)
{
    (void)type, (void)key, (void)state, (void)in, (void)out;
    *copied = 0;
    return MPI_SUCCESS;
}

static int forget(MPI_Datatype type, int key, void *value, void *state)
{
    struct entry *entry = value;

    (void)type, (void)key, (void)state;
    pthread_mutex_lock(&lock);
    HASH_DEL(entries, entry);
    pthread_mutex_unlock(&lock);
    cfio_datatype_put(&entry->datatype);
    return MPI_SUCCESS;
}

static void set_up(void)
{
    MPI_Group self;

    CFIO_MPI(PMPI_Type_create_keyval, copy_nothing, forget, &keyval, NULL);
    CFIO_MPI(PMPI_Comm_group, MPI_COMM_SELF, &self);
    CFIO_MPI(PMPI_Comm_create_group, MPI_COMM_SELF, self, 0, &quiet_comm);
    CFIO_MPI(PMPI_Group_free, &self);
    CFIO_MPI(PMPI_Comm_set_errhandler, quiet_comm, MPI_ERRORS_RETURN);
}

/* MPI has no inquiry for this, but a send to nobody checks its arguments and moves nothing. */
static bool is_committed(MPI_Datatype type)
{
    return CFIO_REAL(PMPI_Send)(&type, 1, type, MPI_PROC_NULL, 0, quiet_comm) == MPI_SUCCESS;
}

static struct entry *make_entry(MPI_Datatype type)
{
    struct entry *entry = calloc(1, sizeof *entry);
    MPI_Count size;

    if (!entry)
        return NULL;
    struct cfio_datatype *datatype = &entry->datatype;

    CFIO_MPI(PMPI_Type_size_x, type, &size);
    datatype->size = size;
    datatype->is_flat = cfio_flatten(type, &datatype->pattern, &datatype->element) == 0;
    datatype->ascends = cfio_pattern_ascends(&datatype->pattern);
    entry->handle = type;
    entry->references = 1;
    return entry;
}

/* Another thread may have been first, or memory short; the entry then serves one caller only. */
static void remember(struct entry *entry)
{
    struct entry *other;

    pthread_mutex_lock(&lock);
    HASH_FIND(hh, entries, &entry->handle, sizeof(MPI_Datatype), other);
    if (!other)
        HASH_ADD(hh, entries, handle, sizeof(MPI_Datatype), entry);
    bool added = entry->hh.tbl;
    if (added)
        entry->references++;
    pthread_mutex_unlock(&lock);
    if (added && !cfio_flatten_is_predefined(entry->handle))
        CFIO_MPI(PMPI_Type_set_attr, entry->handle, keyval, entry);
}

const struct cfio_datatype *cfio_datatype_get(MPI_Datatype type)
{
    struct entry *entry;

    pthread_mutex_lock(&lock);
    HASH_FIND(hh, entries, &type, sizeof(MPI_Datatype), entry);
    if (entry)
        entry->references++;
    pthread_mutex_unlock(&lock);
    if (entry)
        return &entry->datatype;

    pthread_once(&once, set_up);
    if (!is_committed(type) || !(entry = make_entry(type)))
        return NULL;
    remember(entry);
    return &entry->datatype;
}
