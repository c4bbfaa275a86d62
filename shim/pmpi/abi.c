#include "shim/pmpi/abi.h"

#include "common/base.h"
#include "common/log.h"
#include "mpi_library.h"

#include <dlfcn.h>
#include <pthread.h>

static const char *program_library(void)
{
    Dl_info library;

    return dladdr(cfio_real_require("PMPI_Get_version"), &library) ? library.dli_fname : "its MPI";
}

static void check(void)
{
    int version = 0, subversion = 0;

    if (!cfio_real_find(CFIO_ABI_SIGNATURE))
        cfio_fatal("this build is for " CFIO_ABI_FAMILY
                   " (%s), but the program uses %s, which has another "
                   "ABI; " CFIO_ABI_REMEDY,
                   CFIO_MPI_LIBRARY, program_library());

    /* A newer standard has functions that we do not wrap, and they would see the servers. */
    CFIO_REAL(PMPI_Get_version)(&version, &subversion);
    if (version > MPI_VERSION)
        cfio_fatal("this build is for MPI %d.%d (%s), but the program uses %s, which is MPI "
                   "%d.%d; " CFIO_ABI_REMEDY,
                   MPI_VERSION, MPI_SUBVERSION, CFIO_MPI_LIBRARY, program_library(), version,
                   subversion);
}

void cfio_abi_check(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, check);
}
