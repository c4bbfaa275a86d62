/* Prints the nanoseconds that MPI calls without I/O take, once for each round. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

#define ROUNDS 15
#define CALLS  200000

#define TIME(name, call)                                                                           \
    for (int round = 0; round < ROUNDS; round++) {                                                 \
        double begin_s = cpu_s();                                                                  \
        for (int i = 0; i < CALLS; i++)                                                            \
            (call);                                                                                \
        printf(name " %.2f\n", (cpu_s() - begin_s) * 1e9 / CALLS);                                 \
    }

/* Unlike the clock on the wall, this does not count the turns of other processes. */
static double cpu_s(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    int rank, received;

    MPI_Init(&argc, &argv);
    TIME("MPI_Comm_rank", MPI_Comm_rank(MPI_COMM_WORLD, &rank))
    TIME("MPI_Sendrecv", MPI_Sendrecv(&rank, 1, MPI_INT, rank, 0, &received, 1, MPI_INT, rank, 0,
                                      MPI_COMM_WORLD, MPI_STATUS_IGNORE))
    MPI_Finalize();
    return 0;
}
