/* A server that has accepted writes cannot go on without memory, so its allocations never fail. */
#pragma once

#include "common/log.h"

#include <stdlib.h>
#include <string.h>

#define uthash_fatal(message) cfio_server_checked(NULL)

#include <uthash.h>
#include <utlist.h>

static inline void *cfio_server_checked(void *allocated)
{
    if (!allocated)
        cfio_fatal("this I/O server is out of memory; stopping the job. Give the host more "
                   "memory, or lower CFIO_BUFFER_SIZE");
    return allocated;
}

/* A copy on the heap: CFIO_NEW(struct point, .x = 1). */
#define CFIO_NEW(type, ...)                                                                        \
    ((type *)memcpy(cfio_server_checked(malloc(sizeof(type))), &(type){__VA_ARGS__}, sizeof(type)))

/* Tables keyed by one uint64_t member. */
#define CFIO_HASH_FIND(table, key, found)  HASH_FIND(hh, table, &(key), sizeof(uint64_t), found)
#define CFIO_HASH_ADD(table, member, item) HASH_ADD(hh, table, member, sizeof(uint64_t), item)
