/* The shim's own threads, and the flag that tells its calls from the program's. */
#pragma once

#include "common/base.h"

#include <pthread.h>

/*
 * Above zero while this thread runs the shim's code, or a real library on the shim's behalf.
 * The libc guard passes such calls through.
 */
extern CFIO_THREAD_LOCAL int cfio_thread_inside;

/*
 * Starts a thread that counts as inside, takes none of the program's asynchronous signals and
 * has no floating-point traps. With a null `thread` it is detached.
 */
int cfio_thread_start(pthread_t *thread, const char *name, void (*run)(void *), void *argument);
