/* The libc guard: keeps the program from seeing, or overtaking, a file that has not landed, and
 * lands closed files before the process dies. */
#pragma once

/* Takes over fatal signals and notes the descriptors that are already open. MPI_Init calls it
 * once on each client, after cfio_client_start. */
void cfio_guard_start(void);
