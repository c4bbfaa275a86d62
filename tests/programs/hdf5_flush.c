// needs: hdf5
// sources: tests/programs/mpiio/harness.c
/* Parallel HDF5 on tests/programs/testfs.c, which holds every write until it is released. */
#include "tests/programs/mpiio/harness.h"

#include <fcntl.h>
#include <hdf5.h>
#include <sys/stat.h>
#include <unistd.h>

static hid_t write_file(const char *path)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);

    OK(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t space = H5Screate_simple(1, (hsize_t[]){1}, NULL);
    hid_t set = H5Dcreate2(file, "n", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);

    OK(H5Dwrite(set, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &ranks));
    OK(H5Dclose(set) || H5Sclose(space) || H5Pclose(access));
    return file;
}

static void run(void)
{
    OK(H5Fclose(write_file("closed.nc")));
    /* H5Fflush waits for its own file only, so the other must not be landing by then. */
    if (rank == 0)
        EXPECT(access(".testfs/release=0", F_OK) != 0 &&
               stat("closed.nc", &(struct stat){0}) == 0 && access(".testfs/hold", F_OK) != 0);
    hid_t file = write_file("flushed.nc");

    if (rank == 0)
        EXPECT(access(".testfs/release=30", F_OK) != 0);
    OK(H5Fflush(file, H5F_SCOPE_GLOBAL));
    if (rank == 0)
        OK(close(creat("flushed.seen", 0666)));
    /* The close would add writes to the journal. */
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        EXPECT(access(".testfs/rate=0", F_OK) != 0);
    OK(H5Fclose(file));
}

int main(int argc, char **argv)
{
    return run_cases(argc, argv, &(struct test_case){"run", run}, 1, MPI_THREAD_SINGLE);
}
