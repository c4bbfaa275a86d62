/* Puts and gets on a replayed dataset: which are valid, and what they do to its dimensions. */
#pragma once

#include "shim/netcdf/dataset.h"
#include "shim/netcdf/slab.h"

enum cfio_nc_form {
    CFIO_NC_FORM_ARRAY,   /* vara */
    CFIO_NC_FORM_STRIDED, /* vars */
    CFIO_NC_FORM_MAPPED,  /* varm */
};

struct cfio_nc_access {
    struct cfio_nc_dataset *dataset;
    enum cfio_nc_op op; /* CFIO_NC_PUT or CFIO_NC_GET */
    enum cfio_nc_form form;
    int group, varid;
    struct cfio_nc_slab slab; /* as the program gave it, so not yet valid and without a rank */
    void *values;
    nc_type type; /* in memory */

    nc_type file_type;
    const int *dimids;
};

int cfio_nc_access(struct cfio_nc_access *access);
