/* The program's MPI_COMM_WORLD, which stands for a communicator of the clients alone. */
#pragma once

#include "common/base.h"
#include "shim/pmpi/mpi_api.h"

/*
 * Written only in MPI_Init and MPI_Finalize, when no other thread may call MPI. Without a carve
 * both handles are zero, so that the remap changes nothing and needs no second test.
 */
struct cfio_world {
    MPI_Comm outer; /* MPI_COMM_WORLD */
    MPI_Comm inner; /* the clients */
};

extern struct cfio_world cfio_world __attribute__((visibility("hidden")));

static inline bool cfio_world_is_carved(void)
{
    return cfio_world.outer != cfio_world.inner;
}

/* From the program's handle to the library's. Applying it twice does no harm. */
static inline MPI_Comm cfio_world_map(MPI_Comm comm)
{
    return comm == cfio_world.outer ? cfio_world.inner : comm;
}

/* From the library's handle to the program's. */
static inline MPI_Comm cfio_world_unmap(MPI_Comm comm)
{
    return comm == cfio_world.inner ? cfio_world.outer : comm;
}

/* The same for a Fortran handle. */
MPI_Fint cfio_world_unmap_fortran(MPI_Fint comm);

/* Any function of the program's. It is cast back to its own type before it is called. */
typedef void cfio_callback(void);

/* For the shim's own MPI calls, which fail only if MPI is broken: ends the process if one did. */
void cfio_mpi_check(int error, const char *function);

#define CFIO_MPI(function, ...) cfio_mpi_check(CFIO_REAL(function)(__VA_ARGS__), #function)

/*
 * The same for a collective call, by its nonblocking name. Executables may differ in their thread
 * level, and MPICH 4.3 then picks different algorithms for a blocking one, and hangs.
 */
#define CFIO_MPI_COLLECTIVE(function, ...)                                                         \
    do {                                                                                           \
        MPI_Request request_;                                                                      \
        CFIO_MPI(function, __VA_ARGS__, &request_);                                                \
        CFIO_MPI(PMPI_Wait, &request_, MPI_STATUS_IGNORE);                                         \
    } while (0)
