// sources: tests/programs/mpiio/harness.c
/* The corners of MPI-IO. A test compares the files and the observations with a direct run's. */
#include "tests/programs/mpiio/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CREATE (MPI_MODE_CREATE | MPI_MODE_RDWR)
#define WORLD  MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define VALUES 64

static int values[VALUES];

static int class_of(int error)
{
    int class;

    MPI_Error_class(error, &class);
    return class;
}

#define OBSERVE_CLASS(call) OBSERVE(class_of(call))

static MPI_File start(const char *path, int amode)
{
    for (int i = 0; i < VALUES; i++)
        values[i] = 1000 * rank + i + 1;
    return open_file(WORLD, path, amode);
}

static void write_own_part(MPI_File file, int round)
{
    MPI_Offset offset = (MPI_Offset)sizeof values * (round * ranks + rank);

    OK(MPI_File_write_at_all(file, offset, values, VALUES, MPI_INT, IGNORE));
    MPI_Barrier(WORLD);
}

static void observe_numbers(MPI_File file)
{
    MPI_Offset size, position, shared;

    MPI_Barrier(WORLD);
    OK(MPI_File_get_size(file, &size) || MPI_File_get_position(file, &position) ||
       MPI_File_get_position_shared(file, &shared));
    observe("size %lld, position %lld, shared %lld", (long long)size, (long long)position,
            (long long)shared);
    MPI_Barrier(WORLD);
}

static void observe_contents(MPI_File file)
{
    int found[VALUES] = {0}, count;
    MPI_Status status;

    OK(MPI_File_read_at(file, 0, found, VALUES, MPI_INT, &status));
    MPI_Get_count(&status, MPI_INT, &count);
    observe("read %d: %d ... %d", count, found[0], found[VALUES - 1]);
    MPI_Barrier(WORLD);
}

static void wrong_calls(void)
{
    MPI_File file = start("errors.dat", CREATE), other;
    MPI_Datatype uncommitted;
    MPI_Request request;

    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    write_own_part(file, 0);
    OBSERVE_CLASS(MPI_File_write(file, values, -1, MPI_INT, IGNORE));
    OBSERVE_CLASS(MPI_File_write_all(file, values, -1, MPI_INT, IGNORE));
    OBSERVE_CLASS(MPI_File_write_at(file, 0, values, 1, MPI_DATATYPE_NULL, IGNORE));
    OBSERVE_CLASS(MPI_File_write_at_all(file, 0, values, 1, uncommitted, IGNORE));
    OBSERVE_CLASS(MPI_File_write_shared(file, values, -1, MPI_INT, IGNORE));
    OBSERVE_CLASS(MPI_File_write_ordered(file, values, 1, MPI_DATATYPE_NULL, IGNORE));
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): the call makes no request. */
    OBSERVE_CLASS(MPI_File_iwrite(file, values, -1, MPI_INT, &request));
    OBSERVE_CLASS(MPI_File_write_all_begin(file, values, -1, MPI_INT));
    OBSERVE_CLASS(MPI_File_write(MPI_FILE_NULL, values, 1, MPI_INT, IGNORE));
    OBSERVE_CLASS(MPI_File_set_size(file, -1));
    OBSERVE_CLASS(MPI_File_seek(file, -1, MPI_SEEK_SET));
    OBSERVE_CLASS(MPI_File_seek(file, -1, MPI_SEEK_CUR));
    OK(MPI_File_write_all_begin(file, values, 0, MPI_INT));
    OBSERVE_CLASS(MPI_File_write_all_begin(file, values, 1, MPI_INT));
    OK(MPI_File_write_all_end(file, values, IGNORE));
#ifndef OPEN_MPI /* which does not check these */
    OBSERVE_CLASS(MPI_File_write_all_end(file, values, IGNORE));
    OBSERVE_CLASS(MPI_File_write_at(file, -1, values, 1, MPI_INT, IGNORE));
    OBSERVE_CLASS(MPI_File_set_size(file, rank));
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    OBSERVE_CLASS(MPI_File_write(file, values, 3, MPI_BYTE, IGNORE));
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
#endif
    observe_numbers(file);
    write_own_part(file, 1);
    OBSERVE_CLASS(
        MPI_File_open(WORLD, "errors.dat", CREATE | MPI_MODE_EXCL, MPI_INFO_NULL, &other));
    OBSERVE_CLASS(MPI_File_open(WORLD, "no/such", CREATE, MPI_INFO_NULL, &other));
    OBSERVE_CLASS(MPI_File_delete("no/such", MPI_INFO_NULL));
    OK(MPI_File_close(&file));
    MPI_Type_free(&uncommitted);
}

/* The old view stays, and with it the pointer. */
static void wrong_view(void)
{
    MPI_File file = start("view.dat", CREATE);

    OK(MPI_File_set_view(file, 1000L * rank, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    OK(MPI_File_write_all(file, values, 5, MPI_INT, IGNORE));
    OBSERVE_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_DATATYPE_NULL, "native", MPI_INFO_NULL));
    OBSERVE_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "unheard of", MPI_INFO_NULL));
    OK(MPI_File_write(file, values, 7, MPI_INT, IGNORE));
    observe_numbers(file);
    OK(MPI_File_close(&file));
}

/* The real libraries would hang here. */
static void one_wrong_rank(void)
{
    MPI_File file = start("wrong.dat", CREATE);
    int error = MPI_File_write_at_all(file, 4L * rank, values, rank == 1 ? -1 : 1, MPI_INT, IGNORE);

    EXPECT(class_of(error) == (rank == 1 ? MPI_ERR_COUNT : MPI_SUCCESS));
    OK(MPI_File_close(&file));
}

static MPI_File handled_file;

static void note_error(MPI_File *file, int *error, ...)
{
    observe("handler: same file %d, class %d", *file == handled_file, class_of(*error));
}

static int note_copy(MPI_Comm comm, int key, void *state, void *in, void *out, int *copied)
{
    (void)comm, (void)key, (void)state, (void)in, (void)out;
    observe("attribute copied");
    *copied = 0;
    return MPI_SUCCESS;
}

static void callbacks(void)
{
    MPI_Errhandler handler;
    int key;

    MPI_Comm_create_keyval(note_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(WORLD, key, NULL);
    handled_file = start("callbacks.dat", CREATE);
    MPI_Comm_delete_attr(WORLD, key);
    MPI_File_create_errhandler(note_error, &handler);
    MPI_File_set_errhandler(handled_file, handler);
    OBSERVE_CLASS(MPI_File_write_all(handled_file, values, -1, MPI_INT, IGNORE));
    write_own_part(handled_file, 0);
    OK(MPI_File_close(&handled_file));
    MPI_Errhandler_free(&handler);
}

static void finish_request(int way, MPI_Request *request, MPI_Status *status)
{
    for (int done = 0, index; !done;) {
        switch (way) {
        case 0:
            done = !MPI_Wait(request, status);
            break;
        case 1:
            done = !MPI_Waitall(1, request, status);
            break;
        case 2:
            done = !MPI_Waitany(1, request, &index, status);
            break;
        case 3:
            OK(MPI_Waitsome(1, request, &done, &index, status));
            break;
        case 4:
            OK(MPI_Test(request, &done, status));
            break;
        case 5:
            OK(MPI_Testall(1, request, &done, status));
            break;
        case 6:
            OK(MPI_Testany(1, request, &index, &done, status));
            break;
        default:
            OK(MPI_Testsome(1, request, &done, &index, status));
        }
    }
}

static void requests(void)
{
    MPI_File file = start("requests.dat", CREATE);

    OK(MPI_File_seek(file, 4000L * rank, MPI_SEEK_SET));
    for (int way = 0; way < 8; way++) {
        MPI_Request request;
        MPI_Status status;
        int count;

        OK(MPI_File_iwrite(file, values, way + 1, MPI_INT, &request));
        finish_request(way, &request, &status);
        EXPECT(request == MPI_REQUEST_NULL); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
        EXPECT(MPI_Get_count(&status, MPI_INT, &count) == 0 && count == way + 1);
    }
    observe_numbers(file);
    OK(MPI_File_close(&file));
}

/* A nonblocking collective call must return before the other ranks have made it. */
static void staggered_requests(void)
{
    MPI_File file = start("staggered.dat", CREATE);
    MPI_Request request;

    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_BYTE, rank - 1, 0, WORLD, IGNORE);
    OK(MPI_File_iwrite_at_all(file, 4L * rank, values, 1, MPI_INT, &request));
    if (rank + 1 < ranks)
        MPI_Send(NULL, 0, MPI_BYTE, rank + 1, 0, WORLD);
    OK(MPI_Wait(&request, IGNORE)); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    OK(MPI_File_close(&file));
}

static void access_modes(void)
{
    MPI_File file = start("modes.dat", MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY);

    write_own_part(file, 0);
    OBSERVE_CLASS(MPI_File_read_at(file, 0, values, 1, MPI_INT, IGNORE));
    OK(MPI_File_close(&file));

    file = start("modes.dat", MPI_MODE_RDWR | MPI_MODE_APPEND | MPI_MODE_UNIQUE_OPEN);
    observe_numbers(file);
    OK(MPI_File_write_ordered(file, values, rank + 1, MPI_INT, IGNORE));
    if (rank == 0)
        OK(MPI_File_write(file, values + 9, 1, MPI_INT, IGNORE));
    observe_numbers(file);
    OK(MPI_File_close(&file));

    file = start("scratch.dat", CREATE | MPI_MODE_DELETE_ON_CLOSE);
    write_own_part(file, 0);
    observe_contents(file);
    OK(MPI_File_close(&file));

    file = start("deleted.dat", CREATE);
    write_own_part(file, 0);
    OK(MPI_File_close(&file));
    if (rank == ranks - 1)
        OK(MPI_File_delete("deleted.dat", MPI_INFO_NULL));
}

static void reader_and_writer(void)
{
    MPI_File writer = start("both.dat", CREATE);

    write_own_part(writer, 0);
    MPI_File reader = start("both.dat", MPI_MODE_RDONLY);

    observe_contents(reader);
    values[0] = -1;
    write_own_part(writer, 0);
    observe_contents(reader);
    OBSERVE_CLASS(MPI_File_write_at(reader, 0, values, 1, MPI_INT, IGNORE));
    OK(MPI_File_close(&reader) || MPI_File_close(&writer));
}

static void sizes_and_seeks(void)
{
    MPI_File file = start("sizes.dat", CREATE);
    int found[VALUES];

    write_own_part(file, 0);
    OK(MPI_File_preallocate(file, 5000));
    observe_numbers(file);
    write_own_part(file, 9);
    OK(MPI_File_seek_shared(file, -8, MPI_SEEK_END));
    OK(MPI_File_seek(file, -4L * (rank + 1), MPI_SEEK_END));
    observe_numbers(file);
    OK(MPI_File_write(file, values, 1, MPI_INT, IGNORE));
    MPI_Barrier(WORLD);
    OK(MPI_File_read(file, found, VALUES, MPI_INT, IGNORE));
    observe_numbers(file);
    OK(MPI_File_set_size(file, 300));
    write_own_part(file, 2);
    OK(MPI_File_write_ordered(file, values, 2, MPI_INT, IGNORE));
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
    observe_numbers(file);
    OK(MPI_File_close(&file));
}

static void bottom(void)
{
    MPI_File file = start("bottom.dat", CREATE);
    double scalar = rank + 0.5;
    MPI_Aint addresses[2];
    MPI_Datatype type;

    MPI_Get_address(&scalar, &addresses[0]);
    MPI_Get_address(values, &addresses[1]);
    MPI_Type_create_struct(2, (int[]){1, 6}, addresses, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT},
                           &type);
    MPI_Type_commit(&type);
    OK(MPI_File_write_at(file, 32L * rank, MPI_BOTTOM, 1, type, IGNORE));
    MPI_Type_free(&type);
    OK(MPI_File_close(&file));
}

static void empty_views(void)
{
    MPI_File file = start("empty.dat", CREATE);
    MPI_Datatype type;

    MPI_Type_contiguous(rank == 0 ? 4 : 0, MPI_INT, &type);
    MPI_Type_commit(&type);
    OK(MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL));
    OK(MPI_File_write_all(file, values, rank == 0 ? 8 : 0, MPI_INT, IGNORE));
    MPI_Type_free(&type);
    OK(MPI_File_close(&file));
}

/* Names with a colon mean different files to ROMIO and to OMPIO. */
static void prefix(void)
{
    MPI_File file = start("ufs:prefixed.dat", CREATE);

    write_own_part(file, 0);
    OK(MPI_File_close(&file));
}

static void external32(void)
{
    MPI_File file = start("external.dat", CREATE);

    write_own_part(file, 0);
    OK(MPI_File_set_view(file, 8 + 40L * rank, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL));
    OK(MPI_File_write_all(file, values, 5, MPI_INT, IGNORE));
    OK(MPI_File_write_at(file, 1000, values, 5, MPI_INT, IGNORE));
    observe_numbers(file);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
    OK(MPI_File_write_at_all(file, 12 + 40L * rank, values, 1, MPI_INT, IGNORE));
    observe_numbers(file);
    OK(MPI_File_sync(file) || MPI_File_close(&file));
}

static void sequential(void)
{
    MPI_File file = start("tape.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);

    OK(MPI_File_write_ordered(file, values, VALUES, MPI_INT, IGNORE));
    OK(MPI_File_close(&file));
}

static void large_counts(void)
{
#if MPI_VERSION >= 4
    MPI_File file = start("counts.dat", CREATE);
    MPI_Request request;

    OK(MPI_File_write_ordered_c(file, values, 3, MPI_INT, IGNORE));
    OK(MPI_File_seek(file, 100L * (rank + 1), MPI_SEEK_SET));
    OK(MPI_File_write_all_c(file, values, 4, MPI_INT, IGNORE));
    OK(MPI_File_iwrite_c(file, values, 5, MPI_INT, &request));
    OK(MPI_Wait(&request, IGNORE)); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    OK(MPI_File_write_at_all_begin_c(file, 100L * rank + 150, values, 6, MPI_INT));
    OK(MPI_File_write_at_all_end(file, values, IGNORE));
    OK(MPI_File_read_at_c(file, 0, values, 1, MPI_INT, IGNORE));
    OBSERVE(values[0]);
    observe_numbers(file);
    OK(MPI_File_close(&file));
#endif
}

static void subcommunicators(void)
{
    MPI_Comm half, reversed;
    char path[32];

    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    snprintf(path, sizeof path, "half-%d.dat", rank % 2);
    MPI_File files[] = {start("world.dat", CREATE), open_file(half, path, CREATE),
                        open_file(reversed, "reversed.dat", CREATE)};

    MPI_Comm_free(&half);
    MPI_Comm_free(&reversed);
    for (size_t i = 0; i < COUNT(files); i++)
        OK(MPI_File_write_ordered(files[i], values, 3, MPI_INT, IGNORE));
    for (size_t i = 0; i < COUNT(files); i++)
        OK(MPI_File_close(&files[i]));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"wrong_calls", wrong_calls},
        {"wrong_view", wrong_view},
        {"one_wrong_rank", one_wrong_rank},
        {"callbacks", callbacks},
        {"requests", requests},
        {"staggered_requests", staggered_requests},
        {"access_modes", access_modes},
        {"reader_and_writer", reader_and_writer},
        {"sizes_and_seeks", sizes_and_seeks},
        {"bottom", bottom},
        {"empty_views", empty_views},
        {"prefix", prefix},
        {"external32", external32},
        {"sequential", sequential},
        {"large_counts", large_counts},
        {"subcommunicators", subcommunicators},
    };

    return run_cases(argc, argv, cases, COUNT(cases), MPI_THREAD_SINGLE);
}
