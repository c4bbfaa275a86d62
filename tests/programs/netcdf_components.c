/*
 * netcdf_components local|global OBJECT OBJECT: loads two builds of netcdf_libraries/component.c,
 * and has a dataset of each open at once.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv)
{
    void *objects[2];
    int ncids[2];

    MPI_Init(&argc, &argv);
    for (int i = 0; i < 2; i++) {
        if (argc != 4 ||
            !(objects[i] = dlopen(
                  argv[2 + i], RTLD_NOW | (strcmp(argv[1], "local") ? RTLD_GLOBAL : RTLD_LOCAL))))
            return MPI_Abort(MPI_COMM_WORLD, 2);
        int (*begin_output)(const char *) = dlsym(objects[i], "begin_output");

        ncids[i] = begin_output(i ? "ocean.nc" : "land.nc");
    }
    for (int i = 0; i < 2; i++) {
        int (*end_output)(int, int) = dlsym(objects[i], "end_output");

        if (end_output(ncids[i], i))
            return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize();
}
