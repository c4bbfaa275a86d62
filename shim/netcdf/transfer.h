/* Moving the values of a put or a get between the program and the server. */
#pragma once

#include "shim/netcdf/access.h"

/* Moves a slab that fits its variable and is not empty. A get is always asked. */
int cfio_nc_transfer(const struct cfio_nc_access *access, bool must_ask);

/* Sends a call without its values, when the library will not touch them. */
int cfio_nc_transfer_nothing(const struct cfio_nc_access *access, bool must_ask);

/* Whether values change by their place in the call: BitGroom rounds them down and up in turn. */
bool cfio_nc_transfer_keeps_parity(const struct cfio_nc_access *access);
