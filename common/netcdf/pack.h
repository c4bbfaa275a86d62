/*
 * Between a call's pointers and the bytes of a message. A request carries the inputs and also the
 * single results: the library may leave those alone, and where no answer is wanted they say what
 * the program was told. End with one cfio_nc_release, also after a failure.
 */
#pragma once

#include "common/netcdf/call.h"

int cfio_nc_pack_request(struct cfio_nc_target target, struct cfio_nc_call *call);

/* Checks a decoded request against the dataset and points its arguments at memory. */
int cfio_nc_unpack_request(struct cfio_nc_target target, struct cfio_nc_call *call);

/* Whether an unpacked call, now made, gave the single results that its request held. */
bool cfio_nc_results_match(const struct cfio_nc_call *call);

/* Turns an unpacked call, now made, into its answer. */
int cfio_nc_pack_answer(struct cfio_nc_target target, struct cfio_nc_call *call);

/* Copies the results of a decoded answer to where the call points. */
int cfio_nc_unpack_answer(struct cfio_nc_target target, const struct cfio_nc_call *answer,
                          const struct cfio_nc_call *call);

void cfio_nc_release(struct cfio_nc_target target, struct cfio_nc_call *call);
