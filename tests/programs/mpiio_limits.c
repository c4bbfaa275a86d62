// sources: tests/programs/mpiio/harness.c
/* MPI-IO at sizes, and under contention, where a direct run is no reference. It checks itself. */
#include "tests/programs/mpiio/harness.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define CREATE (MPI_MODE_CREATE | MPI_MODE_RDWR)
#define WORLD  MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define GIB    (1L << 30)

static void expect_contents(const char *path, off_t offset, const void *expected, size_t bytes)
{
    char *found = allocate(bytes);
    int fd = open(path, O_RDONLY);

    EXPECT(pread(fd, found, bytes, offset) == (ssize_t)bytes);
    EXPECT(memcmp(found, expected, bytes) == 0);
    close(fd);
    free(found);
}

/* Each rank's view has a piece across 2 GiB, one across 4 GiB, and so on. */
static void far_offsets(void)
{
    enum {
        PIECE = 1000,
        PIECES = 3
    };
    MPI_File file = open_file(WORLD, "far.dat", CREATE);
    MPI_Offset first = 2 * GIB - PIECE / 2 + (long)PIECE * rank, size;
    char *noise = make_noise((size_t)PIECES * PIECE, (unsigned)rank);
    MPI_Datatype type;

    MPI_Type_create_hvector(PIECES, PIECE, 2 * GIB, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    OK(MPI_File_set_view(file, first, MPI_BYTE, type, "native", MPI_INFO_NULL));
    OK(MPI_File_write_all(file, noise, PIECES * PIECE, MPI_BYTE, IGNORE));
    EXPECT(MPI_File_get_size(file, &size) == 0 &&
           size == 6 * GIB - PIECE / 2 + (long)PIECE * ranks);
    OK(MPI_File_close(&file));
    for (long i = 0; i < PIECES; i++)
        expect_contents("far.dat", first + 2 * GIB * i, noise + i * PIECE, PIECE);
}

/* The memory type repeats one block, of a prime length, so that only the file is large. */
static void huge_write(void)
{
    enum {
        BLOCK = 1000003,
        BLOCKS = 4300
    };
    MPI_File file = open_file(MPI_COMM_SELF, "huge.dat", CREATE);
    char *noise = make_noise(BLOCK, 1);
    MPI_Datatype type;
    MPI_Offset position;
    MPI_Status status;
    MPI_Count bytes;

    MPI_Type_create_hvector(BLOCKS, BLOCK, 0, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    OK(MPI_File_write(file, noise, 1, type, &status));
    EXPECT(MPI_Get_elements_x(&status, type, &bytes) == 0 && bytes == (long)BLOCK * BLOCKS);
    EXPECT(MPI_File_get_position(file, &position) == 0 && position == bytes);
    OK(MPI_File_close(&file));
    for (long i = 0; i < BLOCKS; i++)
        expect_contents("huge.dat", i * BLOCK, noise, BLOCK);
    OK(unlink("huge.dat"));
}

/* Uneven lengths keep the pieces from folding into strided runs. */
static void many_pieces(void)
{
    enum {
        PIECES = 10000000
    };
    int *lengths = allocate(PIECES * sizeof(int)), *offsets = allocate(PIECES * sizeof(int));
    char *noise = make_noise(2UL * PIECES, 1), *expected = allocate(3UL * PIECES);
    MPI_File file = open_file(MPI_COMM_SELF, "pieces.dat", CREATE);
    MPI_Datatype type;
    int bytes = 0;

    for (int i = 0; i < PIECES; i++) {
        lengths[i] = 1 + i % 2;
        offsets[i] = 3 * i;
        memcpy(expected + offsets[i], noise + bytes, (size_t)lengths[i]);
        bytes += lengths[i];
    }
    MPI_Type_indexed(PIECES, lengths, offsets, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, type, "native", MPI_INFO_NULL));
    OK(MPI_File_write_all(file, noise, bytes, MPI_BYTE, IGNORE));
    OK(MPI_File_close(&file));
    expect_contents("pieces.dat", 0, expected, 3UL * PIECES - 1);
}

/* With a communicator of the shim's own for each, this many would exhaust MPICH's. */
static void many_files(void)
{
    enum {
        FILES = 1100
    };
    static MPI_File files[FILES];
    struct rlimit limit;
    char path[32];

    OK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = limit.rlim_max;
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    for (int i = 0; i < FILES; i++) {
        snprintf(path, sizeof path, "%d.dat", i);
        files[i] = open_file(WORLD, path, CREATE);
    }
    for (int i = 0; i < FILES; i++)
        OK(MPI_File_write_at_all(files[i], 4L * rank, &i, 1, MPI_INT, IGNORE));
    for (int i = 0; i < FILES; i++)
        OK(MPI_File_close(&files[i]));
    for (int i = 0; i < FILES; i++) {
        snprintf(path, sizeof path, "%d.dat", i);
        expect_contents(path, 4L * rank, &i, sizeof i);
    }
}

/* All ranks overwrite and read the same bytes at once, more of them than staging holds. */
static void atomic_mode(void)
{
    enum {
        BYTES = 3 << 20,
        ROUNDS = 12
    };
    MPI_File file = open_file(WORLD, "atomic.dat", CREATE);
    char *buffer = allocate(BYTES);

    OK(MPI_File_set_size(file, BYTES) || MPI_File_set_atomicity(file, 1));
    for (int round = 0; round < ROUNDS; round++) {
        memset(buffer, 1 + rank + round * ranks, BYTES);
        OK((round % 2 ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, buffer, BYTES, MPI_BYTE,
                                                                   IGNORE));
        OK((round % 3 ? MPI_File_read_at : MPI_File_read_at_all)(file, 0, buffer, BYTES, MPI_BYTE,
                                                                 IGNORE));
        EXPECT(buffer[0] != 0 && memcmp(buffer, buffer + 1, BYTES - 1) == 0);
    }
    OK(MPI_File_close(&file));
}

enum {
    THREADS = 4,
    THREAD_ROUNDS = 20,
    THREAD_BYTES = 30000
};

static struct worker {
    pthread_t thread;
    int index;
    MPI_File own, common;
    MPI_Datatype type;
} workers[THREADS];

static void *work(void *argument)
{
    struct worker *worker = argument;
    long slot = worker->index * ranks + rank;
    char *noise = make_noise(THREAD_BYTES, (unsigned)slot);

    for (long round = 0; round < THREAD_ROUNDS; round++) {
        OK(MPI_File_write_at_all(worker->own, (round * ranks + rank) * THREAD_BYTES, noise, 1,
                                 worker->type, IGNORE));
        OK(MPI_File_write_at(worker->common, (slot * THREAD_ROUNDS + round) * THREAD_BYTES, noise,
                             1, worker->type, IGNORE));
    }
    return noise;
}

/* Each thread makes collective calls on a file of its own, and shares another and a datatype. */
static void threads(void)
{
    MPI_File common = open_file(WORLD, "common.dat", CREATE);
    char paths[THREADS][32];
    MPI_Datatype type;

    MPI_Type_contiguous(THREAD_BYTES, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < THREADS; i++) {
        snprintf(paths[i], sizeof paths[i], "thread-%d.dat", i);
        workers[i] = (struct worker){0, i, open_file(WORLD, paths[i], CREATE), common, type};
    }
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&workers[i].thread, NULL, work, &workers[i]));
    for (int i = 0; i < THREADS; i++) {
        long slot = i * ranks + rank;
        void *noise;

        OK(pthread_join(workers[i].thread, &noise) || MPI_File_close(&workers[i].own));
        for (long round = 0; round < THREAD_ROUNDS; round++) {
            expect_contents(paths[i], (round * ranks + rank) * THREAD_BYTES, noise, THREAD_BYTES);
            expect_contents("common.dat", (slot * THREAD_ROUNDS + round) * THREAD_BYTES, noise,
                            THREAD_BYTES);
        }
    }
    OK(MPI_File_close(&common));
}

/* Needs tests/preloads/device.c. */
static void device_memory(void)
{
    enum {
        ROWS = 1500,
        ROW = 1000,
        BYTES = ROWS * ROW
    };
    void *(*to_device)(const void *, size_t) = dlsym(RTLD_DEFAULT, "copy_to_device");
    MPI_File file = open_file(MPI_COMM_SELF, "device.dat", CREATE);
    char *noise = make_noise(BYTES, 1);
    MPI_Datatype type;

    EXPECT(to_device);
    void *device = to_device(noise, BYTES);

    MPI_Type_vector(ROWS, ROW - 1, ROW, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    OK(MPI_File_write(file, device, BYTES, MPI_BYTE, IGNORE));
    OK(MPI_File_write(file, device, 1, type, IGNORE));
    OK(MPI_File_close(&file));
    expect_contents("device.dat", 0, noise, BYTES);
    for (long row = 0; row < ROWS; row++)
        expect_contents("device.dat", BYTES + row * (ROW - 1), noise + row * ROW, ROW - 1);
}

/* Four ranks write the quarters of some fields. Each value is its place in the file. */
static void tiles(void)
{
    enum {
        SIDE = 500,
        FIELDS = 6,
        VALUES = FIELDS * 4 * SIDE * SIDE
    };
    MPI_File file = open_file(WORLD, "tiles.dat", CREATE);
    int *all = allocate(VALUES * sizeof *all), corner[] = {rank / 2 * SIDE, rank % 2 * SIDE};
    MPI_Datatype tile;

    for (int i = 0; i < VALUES; i++)
        all[i] = i;
    MPI_Type_create_subarray(2, (int[]){2 * SIDE, 2 * SIDE}, (int[]){SIDE, SIDE}, corner,
                             MPI_ORDER_C, MPI_INT, &tile);
    MPI_Type_commit(&tile);
    OK(MPI_File_set_view(file, 0, MPI_INT, tile, "native", MPI_INFO_NULL));
    for (int field = 0; field < FIELDS; field++)
        OK(MPI_File_write_all(file, all + field * VALUES / FIELDS, 1, tile, IGNORE));
    OK(MPI_File_close(&file));
    expect_contents("tiles.dat", 0, all, VALUES * sizeof *all);
}

/* a/ and b/ are new file systems, which number their files alike. */
static void twin_inodes(void)
{
    MPI_File first = open_file(WORLD, "a/twin.dat", CREATE);
    MPI_File second = open_file(WORLD, "b/twin.dat", CREATE);
    MPI_Offset size;

    OK(MPI_File_write_at(first, 4L * rank, "twin", 4, MPI_BYTE, IGNORE));
    EXPECT(MPI_File_get_size(second, &size) == 0 && size == 0);
    OK(MPI_File_close(&first));
    OK(MPI_File_close(&second));
    expect_contents("a/twin.dat", 4L * rank, "twin", 4);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"far_offsets", far_offsets},
        {"huge_write", huge_write},
        {"many_pieces", many_pieces},
        {"many_files", many_files},
        {"atomic_mode", atomic_mode},
        {"threads", threads},
        {"device_memory", device_memory},
        {"twin_inodes", twin_inodes},
        {"tiles", tiles},
    };
    bool has_threads = argc > 1 && strcmp(argv[1], "threads") == 0;

    return run_cases(argc, argv, cases, COUNT(cases),
                     has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}
