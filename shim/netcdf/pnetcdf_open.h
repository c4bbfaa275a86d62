/* PnetCDF rides on MPI-IO. Its create and open are wrapped to keep it there, and to find its file.
 */
#pragma once

#include "shim/pmpi/file.h"

/* The forwarded file of an open dataset whose puts go straight to MPI-IO, or null. */
struct cfio_file *cfio_pnetcdf_file(int ncid);
