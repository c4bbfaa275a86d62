/*
 * Prints one line a rank: "rank R of N, executable A, launched as L". An argument adds a habit:
 *
 *   exits    registers exit handlers before MPI_Init, which print "atexit" and "destructor"
 *   traps    has floating-point traps on from the start, and prints whether they still are
 *   threads  asks for MPI_THREAD_MULTIPLE
 *   spawn    starts two children, which print their own lines after "child"
 *   session  uses a session instead of MPI_Init
 *   both     uses a session, and then MPI_Init
 *   late     waits for the file `go` before it calls MPI_Finalize
 *   early    prints "finalized" when MPI_Finalize has returned
 *   output   makes one reduction, and writes an int a rank to the file `output` with MPI-IO
 */
#include <fenv.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *habit = "";

static int has(const char *name)
{
    return strcmp(habit, name) == 0;
}

/* One write, so that the lines of different ranks do not mix. */
static void say(const char *line)
{
    dprintf(STDOUT_FILENO, "%s\n", line);
}

static void at_exit(void)
{
    say("atexit");
}

__attribute__((destructor)) static void destructor(void)
{
    if (has("exits"))
        say("destructor");
}

static void introduce(const char *prefix, MPI_Comm comm)
{
    const char *launched = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("PMIX_RANK");
    int rank, size, *executable, known;

    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Comm_get_attr(comm, MPI_APPNUM, &executable, &known);
    dprintf(STDOUT_FILENO, "%srank %d of %d, executable %d, launched as %s\n", prefix, rank, size,
            known ? *executable : 0, launched ? launched : "0");
    MPI_Barrier(comm);
}

static int use_session(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    introduce("", comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#else
    say("no sessions");
#endif
    return 0;
}

static void spawn(const char *program)
{
    MPI_Comm children;

    MPI_Comm_spawn(program, MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                   MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&children);
}

static void write_output(void)
{
    MPI_File file;
    int rank, sum;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_File_open(MPI_COMM_WORLD, "output", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof sum, &sum, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    MPI_Comm parent;
    int provided;

    if (argc > 1)
        habit = argv[1];
    if (has("session"))
        return use_session();
    if (has("both"))
        use_session();
    if (has("exits"))
        atexit(at_exit);
    if (has("traps"))
        feenableexcept(FE_DIVBYZERO);

    if (has("threads"))
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    else
        MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    introduce(parent == MPI_COMM_NULL ? "" : "child ", MPI_COMM_WORLD);
    if (parent != MPI_COMM_NULL)
        MPI_Comm_disconnect(&parent);
    if (has("traps"))
        say(fegetexcept() == FE_DIVBYZERO ? "traps on" : "traps changed");
    if (has("spawn"))
        spawn(argv[0]);
    if (has("output"))
        write_output();
    while (has("late") && access("go", F_OK) != 0)
        usleep(20000);
    MPI_Finalize();
    if (has("early"))
        say("finalized");
    return 0;
}
