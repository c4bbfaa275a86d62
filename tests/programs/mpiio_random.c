// sources: tests/programs/mpiio/*.c
/*
 * A random MPI-IO program. Every rank follows the whole script, and keeps a model of the file that
 * is written a byte at a time, as pwrite would. Prints how many bytes the ranks wrote.
 */
#include "tests/programs/mpiio/random_types.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATH        "random.dat"
#define MAX_RANKS   8
#define FILE_BYTES  (6 << 20)
#define NOISE_BYTES (8 << 20)
#define STEPS       150

enum pointer {
    EXPLICIT,
    INDIVIDUAL,
    SHARED
};
enum timing {
    BLOCKING,
    NONBLOCKING,
    SPLIT
};

struct form {
    bool is_collective;
    enum pointer pointer;
    enum timing timing;
};

struct transfer {
    MPI_Offset offset;
    char *buffer;
    int count;
    MPI_Datatype type;
    int bytes;
};

static MPI_File file;
static MPI_Datatype block;
static char *model, *noise;
static MPI_Offset model_size, written_bytes;

/* The ranks share one filetype. Either their tiles interleave, or they all have the same view. */
static struct {
    struct random_type tile;
    MPI_Datatype etype;
    int etype_bytes;
    MPI_Offset displacement, period;
    bool interleaves;
    MPI_Offset positions[MAX_RANKS], shared_position;
} view;

static MPI_Offset byte_offset(int owner, MPI_Offset byte)
{
    return view.displacement + (view.interleaves ? owner * view.tile.extent : 0) +
           byte / view.tile.size * view.period + view.tile.offsets[byte % view.tile.size];
}

/* How many etypes of a view lie within the model. */
static MPI_Offset capacity(void)
{
    return ((FILE_BYTES - view.displacement - view.tile.high) / view.period - 1) * view.tile.size /
           view.etype_bytes;
}

static void seek_shared(MPI_Offset position)
{
    bool is_relative = between(0, 1);

    OK(MPI_File_seek_shared(file, is_relative ? position - view.shared_position : position,
                            is_relative ? MPI_SEEK_CUR : MPI_SEEK_SET));
    view.shared_position = position;
}

static void set_view(void)
{
    MPI_Datatype filetype;

    if (view.tile.offsets)
        free_random_type(&view.tile);
    view.etype = (MPI_Datatype[]){MPI_BYTE, MPI_INT, block}[between(0, 2)];
    MPI_Type_size(view.etype, &view.etype_bytes);
    view.tile = make_random_type(view.etype, true);
    view.interleaves = between(0, 2);
    view.period = view.tile.extent * (view.interleaves ? ranks : 1);
    view.displacement = between(0, 1) ? 0 : between(0, 1 << 20);
    memset(view.positions, 0, sizeof view.positions);
    MPI_Type_create_resized(view.tile.handle, 0, view.period, &filetype);
    MPI_Type_commit(&filetype);
    OK(MPI_File_set_view(file, byte_offset(rank, 0) - view.tile.offsets[0], view.etype, filetype,
                         "native", MPI_INFO_NULL));
    MPI_Type_free(&filetype);
    /* Not every library resets the shared pointer. */
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    view.shared_position = 0;
}

static void open_randomly(void)
{
    MPI_Info info = make_info("striping_unit", "65536");

    MPI_Info_set(info, "cb_nodes", "2");
    OK(MPI_File_open(MPI_COMM_WORLD, PATH, MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file));
    MPI_Info_free(&info);
    set_view();
}

#define CALL(prefix, verb, suffix, ...) MPI_File_##prefix##verb##suffix(file, __VA_ARGS__)
#define DATA                            t->buffer, t->count, t->type

/* Defines the function that reads, or writes, in any form. */
#define DEFINE_START(verb)                                                                         \
    static int start_##verb(struct form form, const struct transfer *t, MPI_Status *status,        \
                            MPI_Request *request)                                                  \
    {                                                                                              \
        switch (100 * form.timing + 10 * form.pointer + form.is_collective) {                      \
        case 0:                                                                                    \
            return CALL(, verb, _at, t->offset, DATA, status);                                     \
        case 1:                                                                                    \
            return CALL(, verb, _at_all, t->offset, DATA, status);                                 \
        case 10:                                                                                   \
            return CALL(, verb, , DATA, status);                                                   \
        case 11:                                                                                   \
            return CALL(, verb, _all, DATA, status);                                               \
        case 20:                                                                                   \
            return CALL(, verb, _shared, DATA, status);                                            \
        case 21:                                                                                   \
            return CALL(, verb, _ordered, DATA, status);                                           \
        case 100:                                                                                  \
            return CALL(i, verb, _at, t->offset, DATA, request);                                   \
        case 101:                                                                                  \
            return CALL(i, verb, _at_all, t->offset, DATA, request);                               \
        case 110:                                                                                  \
            return CALL(i, verb, , DATA, request);                                                 \
        case 111:                                                                                  \
            return CALL(i, verb, _all, DATA, request);                                             \
        case 120:                                                                                  \
            return CALL(i, verb, _shared, DATA, request);                                          \
        case 201:                                                                                  \
            return CALL(, verb, _at_all_begin, t->offset, DATA) ||                                 \
                   CALL(, verb, _at_all_end, t->buffer, status);                                   \
        case 211:                                                                                  \
            return CALL(, verb, _all_begin, DATA) || CALL(, verb, _all_end, t->buffer, status);    \
        default:                                                                                   \
            return CALL(, verb, _ordered_begin, DATA) ||                                           \
                   CALL(, verb, _ordered_end, t->buffer, status);                                  \
        }                                                                                          \
    }

DEFINE_START(read)
DEFINE_START(write)

static void make_call(bool writes, struct form form, const struct transfer *transfer)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_Offset position;
    int count;

    OK((writes ? start_write : start_read)(form, transfer, &status, &request));
    if (form.timing == NONBLOCKING)
        OK(MPI_Wait(&request, &status)); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    if (writes && transfer->bytes > 0)
        EXPECT(MPI_Get_count(&status, transfer->type, &count) == 0 && count == transfer->count);
    OK(MPI_File_get_position(file, &position));
    EXPECT(position == view.positions[rank]);
}

/* Chooses where a rank's transfer goes, and moves the pointers of the model. */
static MPI_Offset place(int owner, struct form form, MPI_Offset etypes, MPI_Offset limit)
{
    MPI_Offset offset = between(0, (int)(limit - etypes));

    if (form.pointer == SHARED)
        return (view.shared_position += etypes) - etypes;
    if (form.pointer == EXPLICIT)
        return offset;
    if (view.positions[owner] + etypes <= limit && between(0, 2))
        offset = view.positions[owner];
    else if (owner == rank)
        OK(offset % 2 ? MPI_File_seek(file, offset, MPI_SEEK_SET)
                      : MPI_File_seek(file, offset - view.positions[owner], MPI_SEEK_CUR));
    view.positions[owner] = offset + etypes;
    return offset;
}

/* Some transfers are larger than the smallest buffer, but none has a great many pieces. */
static int choose_bytes(MPI_Offset max_etypes)
{
    MPI_Offset etypes = between(0, 4) ? between(0, 200) : between(0, 2000);

    return (int)(etypes < max_etypes ? etypes : max_etypes) * view.etype_bytes;
}

static void write_as(int owner, struct form form, MPI_Offset max_etypes)
{
    struct random_type memory = make_random_type(view.etype, false);
    int count = choose_bytes(max_etypes) / (memory.size ? memory.size : 100);
    int max_count = (int)(NOISE_BYTES / 4 / (labs(memory.extent) + 1));
    struct transfer transfer = {
        .buffer = noise + NOISE_BYTES / 2 + between(0, 9999),
        .count = count < max_count ? count : max_count,
        .type = memory.handle,
    };

    transfer.bytes = transfer.count * memory.size;
    transfer.offset = place(owner, form, transfer.bytes / view.etype_bytes, capacity());
    for (int i = 0; i < transfer.bytes; i++) {
        MPI_Offset at = byte_offset(owner, transfer.offset * view.etype_bytes + i);

        model[at] =
            transfer.buffer[i / memory.size * memory.extent + memory.offsets[i % memory.size]];
        model_size = at < model_size ? model_size : at + 1;
    }
    written_bytes += transfer.bytes;
    if (owner == rank)
        make_call(true, form, &transfer);
    free_random_type(&memory);
}

/* How many etypes of every rank's view lie before the end of the file. */
static MPI_Offset readable(void)
{
    MPI_Offset room = model_size - view.displacement - view.tile.high - view.period;

    return room < 0 ? 0 : room / view.period * view.tile.size / view.etype_bytes;
}

static void read_as(int owner, struct form form, MPI_Offset max_etypes)
{
    struct transfer transfer = {.count = choose_bytes(max_etypes) / view.etype_bytes};

    transfer.type = view.etype;
    transfer.bytes = transfer.count * view.etype_bytes;
    transfer.offset = place(owner, form, transfer.count, readable());
    if (owner != rank)
        return;
    transfer.buffer = allocate((size_t)transfer.bytes);
    make_call(false, form, &transfer);
    for (int i = 0; i < transfer.bytes; i++)
        EXPECT(transfer.buffer[i] ==
               model[byte_offset(rank, transfer.offset * view.etype_bytes + i)]);
    free(transfer.buffer);
}

/* Nothing but this message orders what two ranks do. */
static void hand_over(int from, int to)
{
    if (from != to && rank == from)
        MPI_Send(NULL, 0, MPI_BYTE, to, 0, MPI_COMM_WORLD);
    if (from != to && rank == to)
        MPI_Recv(NULL, 0, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Ranks whose views are the same would collide unless the shared pointer kept them apart. */
static struct form choose_form(bool is_collective)
{
    struct form form = {is_collective, (enum pointer)between(0, view.interleaves ? 1 : 2),
                        BLOCKING};

    if (is_collective && !view.interleaves)
        form.pointer = SHARED;
    if (between(0, 1))
        form.timing =
            is_collective && (form.pointer == SHARED || between(0, 1)) ? SPLIT : NONBLOCKING;
    return form;
}

static MPI_Offset room_for(bool writes, struct form form)
{
    MPI_Offset limit = writes ? capacity() : readable();

    if (form.pointer != SHARED)
        return limit;
    return limit > view.shared_position ? (limit - view.shared_position) / ranks : 0;
}

static void transfer_together(bool writes)
{
    struct form form = choose_form(true);
    MPI_Offset room = room_for(writes, form);

    for (int owner = 0; owner < ranks; owner++)
        (writes ? write_as : read_as)(owner, form, room);
}

static void take_turns(void)
{
    for (int turn = between(1, 6), previous = -1, owner; turn-- > 0; previous = owner) {
        struct form form = choose_form(false);
        bool writes = between(0, 3);

        owner = between(0, ranks - 1);
        if (previous >= 0)
            hand_over(previous, owner);
        (writes ? write_as : read_as)(owner, form, room_for(writes, form));
    }
}

static void write_through_second_handle(void)
{
    int owner = between(0, ranks - 1), bytes = between(1, 200000);
    int offset = between(0, FILE_BYTES - bytes);
    char *buffer = noise + between(0, 9999);

    memcpy(model + offset, buffer, (size_t)bytes);
    model_size = offset + bytes < model_size ? model_size : offset + bytes;
    written_bytes += bytes;
    if (owner != rank)
        return;
    MPI_File second = open_file(MPI_COMM_SELF, "./" PATH, MPI_MODE_WRONLY);

    OK(MPI_File_write_at(second, offset, buffer, bytes, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&second));
}

static void resize(void)
{
    model_size = between(0, 3) ? between(0, FILE_BYTES) : 0;
    memset(model + model_size, 0, (size_t)(FILE_BYTES - model_size));
    OK(MPI_File_set_size(file, model_size));
}

static void check_numbers(void)
{
    MPI_Offset size, position;

    OK(MPI_File_get_size(file, &size) || MPI_File_get_position_shared(file, &position));
    EXPECT(size == model_size && position == view.shared_position);
}

static void check_contents(void)
{
    char *contents = allocate(FILE_BYTES);
    FILE *stream = fopen(PATH, "r");

    EXPECT(stream && fread(contents, 1, FILE_BYTES, stream) == (size_t)model_size);
    EXPECT(memcmp(contents, model, FILE_BYTES) == 0);
    fclose(stream);
    free(contents);
}

static void take_step(int choice)
{
    if (choice < 30) {
        take_turns();
    } else if (choice < 60) {
        transfer_together(choice < 52);
    } else if (choice < 74) {
        set_view();
    } else if (choice < 79) {
        write_through_second_handle();
    } else if (choice < 83) {
        resize();
    } else if (choice < 89) {
        check_numbers();
    } else if (choice < 92) {
        seek_shared(between(0, (int)capacity()));
    } else if (choice < 94) {
        OK(MPI_File_sync(file));
    } else if (choice < 97) {
        OK(MPI_File_close(&file));
        open_randomly();
    } else if (rank == choice % ranks) {
        check_contents();
    }
}

static void run_script(void)
{
    EXPECT(ranks <= MAX_RANKS);
    model = allocate(FILE_BYTES);
    noise = make_noise(NOISE_BYTES, 1);
    model_size = 0;
    MPI_Type_contiguous(250, MPI_INT, &block);
    MPI_Type_commit(&block);
    open_randomly();
    OK(MPI_File_set_size(file, 0));
    for (int step = 0; step < STEPS; step++) {
        MPI_Barrier(MPI_COMM_WORLD);
        take_step(between(0, 99));
    }
    OK(MPI_File_close(&file));
    check_contents();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Type_free(&block);
    free(model);
    free(noise);
}

static void print_total(void)
{
    if (rank == 0)
        printf("written %lld\n", (long long)written_bytes);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {{"run", run_script}, {"total", print_total}};

    return run_cases(argc, argv, cases, COUNT(cases), MPI_THREAD_SINGLE);
}
