/* Small things that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX, roundup, howmany */
#include <time.h>

#define CFIO_KIB ((size_t)1 << 10)
#define CFIO_MIB ((size_t)1 << 20)
#define CFIO_GIB ((size_t)1 << 30)

#define CFIO_NS_PER_MS INT64_C(1000000)
#define CFIO_NS_PER_S  INT64_C(1000000000)

#define CFIO_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Marks a wrapper. Everything else is hidden, and shim/exports.map has the last word. */
#define CFIO_EXPORT __attribute__((visibility("default")))

/* A preload has static TLS, which signal handlers and libc wrappers can read without malloc. */
#define CFIO_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

static inline int64_t cfio_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * CFIO_NS_PER_S + now.tv_nsec;
}
