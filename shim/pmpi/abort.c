#include "shim/pmpi/abort.h"

#include "shim/client.h"
#include "shim/pmpi/world.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static struct fatal_handler {
    MPI_Errhandler predefined;
    MPI_Errhandler stand_ins[CFIO_HANDLED_KINDS];
    MPI_Comm keeper; /* a source of references to `predefined`, which Open MPI counts */
} handlers[2];
static int handler_count;

/* From here on the guard stays away from MPI's cleaning up, since the ledger no longer answers. */
static void begin_abort(void)
{
    cfio_client_land(CFIO_ENDING_JOB);
    cfio_thread_inside++;
}

/*
 * Any communicator gives way to the real world. Once the servers have landed everything they take
 * nothing further, and on a smaller communicator MPICH would end only some of the ranks.
 */
CFIO_EXPORT int PMPI_Abort(MPI_Comm comm, int errorcode)
{
    begin_abort();
    return CFIO_REAL(PMPI_Abort)(cfio_world_is_carved() ? cfio_world.outer : comm, errorcode);
}

#ifdef OPEN_MPI

/* Open MPI exports its fatal handlers, so the message and the status are its own. */
static void die(enum cfio_handled kind, void *object, int *code, va_list details)
{
    static const char *const names[CFIO_HANDLED_KINDS] = {
        [CFIO_HANDLED_COMM] = "ompi_mpi_errors_are_fatal_comm_handler",
        [CFIO_HANDLED_WIN] = "ompi_mpi_errors_are_fatal_win_handler",
        [CFIO_HANDLED_FILE] = "ompi_mpi_errors_are_fatal_file_handler",
    };

    begin_abort();
    void (*real)(void *, int *, ...) = cfio_real_require(names[kind]);
    real(object, code, va_arg(details, const char *), NULL);
}

#else

/* MPICH may hold a lock here. Of the ways to end the job, only MPI_Abort takes none. */
static void die(enum cfio_handled kind, void *object, const int *code, va_list details)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;

    (void)kind, (void)object, (void)details;
    CFIO_REAL(PMPI_Error_string)(*code, text, &length);
    dprintf(STDERR_FILENO, "Fatal error in MPI: %s\n", text);
    begin_abort();
    CFIO_REAL(PMPI_Abort)(MPI_COMM_WORLD, *code);
    _exit(*code);
}

#endif

#define DEFINE_STAND_IN(name, pointer, kind)                                                       \
    static void name(pointer object, int *code, ...)                                               \
    {                                                                                              \
        va_list details;                                                                           \
                                                                                                   \
        va_start(details, code);                                                                   \
        die(kind, object, code, details);                                                          \
        va_end(details);                                                                           \
    }

DEFINE_STAND_IN(comm_failed, MPI_Comm *, CFIO_HANDLED_COMM)
DEFINE_STAND_IN(win_failed, MPI_Win *, CFIO_HANDLED_WIN)
DEFINE_STAND_IN(file_failed, MPI_File *, CFIO_HANDLED_FILE)

static void add_handler(MPI_Errhandler predefined)
{
    struct fatal_handler *handler = &handlers[handler_count++];

    handler->predefined = predefined;
    CFIO_MPI(PMPI_Comm_create_errhandler, comm_failed, &handler->stand_ins[CFIO_HANDLED_COMM]);
    CFIO_MPI(PMPI_Win_create_errhandler, win_failed, &handler->stand_ins[CFIO_HANDLED_WIN]);
    CFIO_MPI(PMPI_File_create_errhandler, file_failed, &handler->stand_ins[CFIO_HANDLED_FILE]);
    if (CFIO_IS_OPEN_MPI) {
        CFIO_MPI(PMPI_Comm_dup, MPI_COMM_SELF, &handler->keeper);
        CFIO_MPI(PMPI_Comm_set_errhandler, handler->keeper, predefined);
    }
}

MPI_Errhandler cfio_abort_stand_in(MPI_Errhandler handler, enum cfio_handled kind)
{
    for (int i = 0; i < handler_count; i++)
        if (handler == handlers[i].predefined)
            return handlers[i].stand_ins[kind];
    return handler;
}

static const struct fatal_handler *behind(MPI_Errhandler stand_in)
{
    for (int i = 0; i < handler_count; i++)
        for (int kind = 0; kind < CFIO_HANDLED_KINDS; kind++)
            if (stand_in == handlers[i].stand_ins[kind])
                return &handlers[i];
    return NULL;
}

void cfio_abort_hide(MPI_Errhandler *handler)
{
    const struct fatal_handler *fatal = behind(*handler);

    if (!fatal)
        return;
    CFIO_MPI(PMPI_Errhandler_free, handler);
    if (CFIO_IS_OPEN_MPI)
        CFIO_MPI(PMPI_Comm_get_errhandler, fatal->keeper, handler);
    else
        *handler = fatal->predefined;
}

void cfio_abort_copy_handler(MPI_Comm from, MPI_Comm to)
{
    MPI_Errhandler handler;

    CFIO_MPI(PMPI_Comm_get_errhandler, from, &handler);
    CFIO_MPI(PMPI_Comm_set_errhandler, to, cfio_abort_stand_in(handler, CFIO_HANDLED_COMM));
    CFIO_MPI(PMPI_Errhandler_free, &handler);
}

/*
 * Under MPICH, a communicator or window whose handler was never set uses that of MPI_COMM_SELF or
 * else of the real world, as they are at the time of the error. So only the last needs a stand-in,
 * and giving one to the others would cut them off from a handler that the program sets later.
 */
void cfio_abort_start(void)
{
    add_handler(MPI_ERRORS_ARE_FATAL);
#ifdef MPI_ERRORS_ABORT
    add_handler(MPI_ERRORS_ABORT);
#endif
    cfio_abort_copy_handler(cfio_world.outer, cfio_world.outer);
    if (CFIO_IS_OPEN_MPI) {
        cfio_abort_copy_handler(cfio_world.outer, cfio_world.inner);
        cfio_abort_copy_handler(MPI_COMM_SELF, MPI_COMM_SELF);
    }
}

void cfio_abort_adopt_window(MPI_Win win)
{
    if (CFIO_IS_OPEN_MPI && handler_count > 0)
        CFIO_MPI(PMPI_Win_set_errhandler, win,
                 cfio_abort_stand_in(MPI_ERRORS_ARE_FATAL, CFIO_HANDLED_WIN));
}

void cfio_abort_adopt_file(MPI_File file)
{
    MPI_Errhandler handler;

    /* ROMIO hands down MPI_FILE_NULL's handler without a reference, but drops one at the close. */
    CFIO_MPI(PMPI_File_get_errhandler, file, &handler);
    if (CFIO_IS_OPEN_MPI || !behind(handler))
        CFIO_MPI(PMPI_Errhandler_free, &handler);
}

void cfio_abort_if_fatal(MPI_Errhandler handler, int code)
{
    if (cfio_abort_stand_in(handler, CFIO_HANDLED_COMM) != handler)
        comm_failed(&cfio_world.outer, &code, "call_errhandler");
    CFIO_MPI(PMPI_Errhandler_free, &handler);
}
