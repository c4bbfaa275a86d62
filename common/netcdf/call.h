/*
 * A NetCDF call as a value, which the client can make on a shadow and the server on the real
 * dataset. calls.txt lists them. In all of this code, functions return a NetCDF status.
 */
#pragma once

#include "common/base.h"

#include <netcdf.h>

#include <netcdf_dispatch.h>

#include "common/netcdf/names.inc"

#define CFIO_NC_MAX_ARGS 18

/* An ncid holds the dataset's slot in the library above these bits, and a group in them. */
#define CFIO_NC_GROUP_BITS 16
#define CFIO_NC_GROUP_MASK ((1 << CFIO_NC_GROUP_BITS) - 1)
#define CFIO_NC_SLOTS      (1 << 16)

enum cfio_nc_class {
    CFIO_NC_CLASS_OWN,     /* means something to the server, but is no member of NC_Dispatch */
    CFIO_NC_CLASS_CONTROL, /* changes a mode */
    CFIO_NC_CLASS_DEFINE,  /* changes the metadata */
    CFIO_NC_CLASS_INQUIRY,
    CFIO_NC_CLASS_LOCAL, /* never leaves the client */
};

/* How many values a pointer stands for. The variable or type is always the first argument. */
enum cfio_nc_rule {
    CFIO_NC_RULE_NUMBER, /* no pointer */
    CFIO_NC_RULE_NONE,
    CFIO_NC_RULE_ONE,
    CFIO_NC_RULE_TEXT,   /* a string that is passed in */
    CFIO_NC_RULE_NAME,   /* a string of at most NC_MAX_NAME that is returned */
    CFIO_NC_RULE_GIVEN,  /* as many as another argument says */
    CFIO_NC_RULE_LISTED, /* as many as the call itself returns in another argument */
    CFIO_NC_RULE_PATH,   /* the same, and a terminator */
    CFIO_NC_RULE_RANK,   /* one for each dimension of the variable */
    CFIO_NC_RULE_NEW_CHUNKS,
    CFIO_NC_RULE_CHUNKS,
    CFIO_NC_RULE_NEW_FILL,
    CFIO_NC_RULE_FILL,
    CFIO_NC_RULE_NEW_ATT,
    CFIO_NC_RULE_ATT,
    CFIO_NC_RULE_MEMBER, /* one value of an enumeration */
    CFIO_NC_RULE_SLAB,
};

struct cfio_nc_parameter {
    enum cfio_nc_rule rule;
    nc_type type; /* NC_NAT if the rule decides */
    int other;    /* the argument that the rule refers to */
    bool is_result;
    bool is_group; /* holds ncids, which differ between processes above their group bits */
};

struct cfio_nc_signature {
    enum cfio_nc_class class;
    int count;
    struct cfio_nc_parameter parameters[CFIO_NC_MAX_ARGS];
};

extern const struct cfio_nc_signature cfio_nc_signatures[CFIO_NC_OPS];

struct cfio_nc_arg {
    union {
        int64_t number;
        float real;
        void *data;
    };
    /* What a pointer stands for in a message. Packing and decoding set these. */
    const void *wire; /* null for a null pointer */
    size_t wire_bytes;
    size_t count;
    nc_type type;
    bool owns_wire, owns_data;
};

struct cfio_nc_call {
    enum cfio_nc_op op;
    int group;
    int status; /* in a request, what the program was told; in an answer, what the call gave */
    struct cfio_nc_arg *args;
};

/* A dataset, by the functions that work on it and the ncid of its root group. */
struct cfio_nc_target {
    const NC_Dispatch *table;
    int ncid;
};

/* Makes a call of any class but `own`, or a put or a get. */
int cfio_nc_invoke(struct cfio_nc_target target, const struct cfio_nc_call *call);

/* The type, rank and dimensions of a variable. Each result is optional. */
int cfio_nc_inq_var(const NC_Dispatch *table, int ncid, int varid, nc_type *type, int *rank,
                    int *dimids);

/* How a variable is stored. Each result is optional. */
int cfio_nc_inq_storage(const NC_Dispatch *table, int ncid, int varid, int *storage, size_t *chunks,
                        int *no_fill);

/* A call that met values out of range has still done all its work. */
static inline bool cfio_nc_took_effect(int status)
{
    return status == NC_NOERR || status == NC_ERANGE;
}
