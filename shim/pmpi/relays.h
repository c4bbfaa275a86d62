/*
 * Stand-ins for the program's error handlers, which pass MPI_COMM_WORLD on in place of the
 * clients' communicator. MPI gives a handler no closure, so each has a relay function of its own.
 */
#pragma once

#include "shim/pmpi/world.h"

enum cfio_relay_language {
    CFIO_RELAY_C,       /* the handler takes a pointer to an MPI_Comm */
    CFIO_RELAY_FORTRAN, /* to an MPI_Fint */
};

/*
 * The function to register in place of `handler`. If a program has more distinct handlers than
 * there are relays, the rest see a communicator that is only congruent with its world.
 */
cfio_callback *cfio_relay_for(cfio_callback *handler, enum cfio_relay_language language);
