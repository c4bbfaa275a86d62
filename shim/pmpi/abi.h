/* Whether the program's MPI is one that this build can stand in front of. */
#pragma once

/* Ends the process with a message if it is not. Passes no handle to MPI, so it is always safe. */
void cfio_abi_check(void);
