/*
 * Which library is calling MPI-IO, from the names on the call stack. NetCDF and HDF5 call
 * MPI_File_sync in places where the program has not asked for durability.
 *
 * Wrapping their functions would tell as much, but one process can hold several copies of either
 * library, and a wrapper that chose the wrong one would crash it. Here a wrong answer, as for a
 * library that is linked statically, only makes a sync wait.
 */
#pragma once

#include <stdbool.h>

/* Whether this thread is inside nc_create_par or nc_open_par. */
bool cfio_file_caller_opens_netcdf(void);

/* Whether it is inside HDF5, other than through H5Fflush. */
bool cfio_file_caller_is_hdf5_housekeeping(void);
