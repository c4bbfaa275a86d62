/* PnetCDF rides on MPI-IO. Its create and open are wrapped to keep it there, and to find its file.
 */
#pragma once

#include "shim/pmpi/file.h"

/* The forwarded file of an open dataset whose puts go straight to MPI-IO, or null. */
struct cfio_file *cfio_pnetcdf_file(int ncid);

/* Adds bytes that were put behind PnetCDF's back to such a dataset's ncmpi_inq_put_size. */
void cfio_pnetcdf_count_unseen(int ncid, int64_t bytes);
