/*
 * MPI_Abort and fatal MPI errors land the staged writes first. For that, a handler of ours stands
 * in wherever MPI would have MPI_ERRORS_ARE_FATAL or MPI_ERRORS_ABORT.
 */
#pragma once

#include "shim/pmpi/mpi_api.h"

enum cfio_handled {
    CFIO_HANDLED_COMM,
    CFIO_HANDLED_WIN,
    CFIO_HANDLED_FILE,
    CFIO_HANDLED_KINDS,
};

/* Makes the stand-ins and puts them in place. Needs cfio_world. */
void cfio_abort_start(void);

/* The handler to give MPI when the program asks for `handler`. */
MPI_Errhandler cfio_abort_stand_in(MPI_Errhandler handler, enum cfio_handled kind);

/* Gives `to` the handler of `from`, or its stand-in. */
void cfio_abort_copy_handler(MPI_Comm from, MPI_Comm to);

/* Exchanges a reference to a stand-in for a reference to the predefined handler. */
void cfio_abort_hide(MPI_Errhandler *handler);

/* Call these for each window and each file that the real library has made. */
void cfio_abort_adopt_window(MPI_Win win);
void cfio_abort_adopt_file(MPI_File file);

/* Takes over a reference to the handler that MPI is about to call, and ends the job if fatal. */
void cfio_abort_if_fatal(MPI_Errhandler handler, int code);
