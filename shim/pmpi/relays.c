#include "shim/pmpi/relays.h"

#include <pthread.h>

/* Open MPI adds the name of the failed function. Other callers leave that argument unset. */
typedef void relay_function(void *comm, int *code, const char *function);

/* clang-format off */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_OCTAL_INDEX(X) \
    EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) \
    EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06) EIGHT(X, 07)
/* clang-format on */
#define RELAYS 64

/* A slot is filled once, before MPI learns of its relay. */
static struct slot {
    cfio_callback *handler;
    enum cfio_relay_language language;
} slots[RELAYS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void relay_to_c(MPI_Comm_errhandler_function *handler, MPI_Comm *comm, int *code,
                       const char *function)
{
    MPI_Comm seen = cfio_world_unmap(*comm);

    /* MPICH's C++ layer passes an object instead, which has to arrive as it is. */
    handler(seen == *comm ? comm : &seen, code, CFIO_IS_OPEN_MPI ? function : NULL, NULL);
}

static void relay_to_fortran(void (*handler)(MPI_Fint *, int *), const MPI_Fint *comm, int *code)
{
    MPI_Fint seen = cfio_world_unmap_fortran(*comm);

    handler(&seen, code);
}

static void relay(const struct slot *slot, void *comm, int *code, const char *function)
{
    if (slot->language == CFIO_RELAY_C)
        relay_to_c((MPI_Comm_errhandler_function *)slot->handler, comm, code, function);
    else
        relay_to_fortran((void (*)(MPI_Fint *, int *))slot->handler, comm, code);
}

#define DEFINE_RELAY(index)                                                                        \
    static void relay_##index(void *comm, int *code, const char *function)                         \
    {                                                                                              \
        relay(&slots[index], comm, code, function);                                                \
    }
#define LIST_RELAY(index) relay_##index,

EACH_OCTAL_INDEX(DEFINE_RELAY)

static relay_function *const relays[RELAYS] = {EACH_OCTAL_INDEX(LIST_RELAY)};

cfio_callback *cfio_relay_for(cfio_callback *handler, enum cfio_relay_language language)
{
    if (!handler || !cfio_world_is_carved())
        return handler;

    pthread_mutex_lock(&lock);
    for (int index = 0; index < RELAYS; index++) {
        struct slot *slot = &slots[index];

        if (!slot->handler)
            *slot = (struct slot){handler, language};
        if (handler == slot->handler || handler == (cfio_callback *)relays[index]) {
            handler = (cfio_callback *)relays[index];
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return handler;
}
