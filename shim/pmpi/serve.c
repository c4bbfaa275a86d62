/* `cfio serve`: a rank that runs no program and only serves. */
#include "shim/pmpi/serve.h"

#include "common/log.h"
#include "mpi_library.h"
#include "shim/pmpi/init.h"

#include <dlfcn.h>
#include <stdlib.h>

CFIO_EXPORT int cfioshim_serve(void)
{
    if (!dlopen(CFIO_MPI_LIBRARY, RTLD_LAZY | RTLD_GLOBAL)) {
        cfio_log(CFIO_LOG_ERROR, "cannot load the MPI library that cfioshim was built for: %s",
                 dlerror());
        return EXIT_FAILURE;
    }
    cfio_init_volunteer();
    cfio_log(CFIO_LOG_ERROR, "`cfio serve` has no clients; it must be part of their launch, as in: "
                             "mpirun -n 96 ./model : -n 4 cfio serve");
    return EXIT_FAILURE;
}
