#define BINDING mpi
#define COMM integer
#define ERRHANDLER integer
#include "world_module.inc"
