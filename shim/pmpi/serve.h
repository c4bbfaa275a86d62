/* The one function that the library exports for the `cfio` command. */
#pragma once

#include "common/base.h"

/*
 * Loads the MPI library that the shim was built for, and joins the launch as a server. Returns
 * only after a failure, with its cause printed; the result is an exit status.
 */
CFIO_EXPORT int cfioshim_serve(void);
