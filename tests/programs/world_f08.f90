#define BINDING mpi_f08
#define COMM type(mpi_comm)
#define ERRHANDLER type(mpi_errhandler)
#include "world_module.inc"
