/* A dataset that needs no library, and the server's way of reading records, for tests of both. */
#pragma once

#include "common/netcdf/call.h"

/* Variable 0 is `int (2, 3)`. Any other variable, and every attribute, has type MOCK_RECORD. */
enum {
    MOCK_LIST = NC_FIRSTUSERTYPEID, /* a variable-length array of strings */
    MOCK_RECORD,
};

struct mock_record {
    int number;
    char *names[2];
    nc_vlen_t list;
};

extern const struct cfio_nc_target mock_dataset;

/*
 * Splits, decodes and unpacks bytes as records of at most `record_bytes`, and reads all the memory
 * that a call would. Returns the first failure.
 */
int mock_serve(const void *bytes, size_t count, size_t record_bytes, size_t *calls);
