// sources: rdma/wire.c server/window.c common/runs.c
// sources: common/write.c
/*
 * Fuzzes the message decoder, and what a server then does on the strength of its checks: a write
 * that is accepted has its table walked and its bytes merged.
 */
#include "rdma/wire.h"

#include "common/stats.h"
#include "server/window.h"

#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum {
    SERVERS = 5
};

void cfio_stats_count(enum cfio_counter counter, uint64_t amount)
{
    (void)counter, (void)amount;
}

static void *exact_copy(const uint8_t *bytes, size_t size)
{
    void *copy = malloc(size + !size);

    assert(copy);
    return memcpy(copy, bytes, size);
}

static void use_message(const struct cfio_message *message)
{
    const struct cfio_layout *layout = &message->plan.layout;

    if (message->op == CFIO_OP_OPEN || message->op == CFIO_OP_LANDED)
        assert(strlen(cfio_wire_tail(message)) < message->tail_bytes);
    if (message->op == CFIO_OP_OPEN || message->op == CFIO_OP_ENROLL)
        for (uint32_t owner = 1; owner < layout->owners; owner++)
            assert(cfio_layout_server(layout, owner, SERVERS) != (int)layout->first);
}

static void use_table(const struct cfio_piece *piece, struct cfio_run *runs)
{
    static struct cfio_window window;
    static char data[CFIO_PIECE_MAX_BYTES];
    static int sink;
    struct cfio_pattern table = {
        .runs = runs, .run_count = piece->run_count, .size = piece->data_bytes};
    struct cfio_slice slices[2] = {{.bytes = piece->data_bytes, .data = data}};

    if (piece->end - piece->first > (int64_t)CFIO_WINDOW_BYTES || piece->data_bytes > 20000)
        return;
    sink = sink ? sink : open("/dev/null", O_WRONLY);
    cfio_cursor_start(&slices[0].cursor, &table, 0, 0);
    slices[1] = slices[0]; /* An overlap takes the other path. */
    assert(cfio_window_write(&window, &(struct cfio_sink){sink, 0}, piece->first, slices,
                             1 + piece->first % 2) == 0);
}

static void try_message(const void *bytes, size_t size)
{
    for (enum cfio_link_role role = 0; role < CFIO_ROLE_COUNT; role++)
        if (cfio_wire_decode(bytes, size, role, SERVERS))
            use_message(bytes);
}

/* Wraps runs in the message that agrees with them, which chance would hardly find. */
static void try_table(struct cfio_run *runs, uint32_t count)
{
    struct cfio_message write = CFIO_MESSAGE(CFIO_OP_WRITE, .piece.run_count = count);
    struct cfio_piece *piece = &write.piece;

    for (const struct cfio_run *run = runs; run < runs + count; run++) {
        piece->first = runs->offset;
        piece->end = (int64_t)((uint64_t)run->offset + (uint64_t)run->length +
                               ((uint64_t)run->count - 1) * (uint64_t)run->stride);
        piece->data_bytes += (uint32_t)run->count * (uint32_t)run->length;
    }
    piece->ref.bytes = (uint32_t)cfio_wire_table_bytes(count) + piece->data_bytes;
    if (cfio_wire_decode(&write, sizeof write, CFIO_ROLE_DATA, SERVERS) &&
        cfio_wire_runs_fit(runs, piece))
        use_table(piece, runs);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    void *copy = exact_copy(bytes, size);
    struct cfio_message *message = copy;
    struct cfio_run small[8];
    uint32_t count = 0;

    for (const uint8_t *at = bytes; at + 4 <= bytes + size && count < CFIO_COUNT(small); at += 4)
        small[count++] = (struct cfio_run){(int64_t)at[0] * at[0], at[1], at[2], (int8_t)at[3]};
    try_table(small, count);
    try_table(copy, (uint32_t)(size / sizeof(struct cfio_run)));

    try_message(copy, size);
    if (size >= sizeof *message) {
        message->version = CFIO_WIRE_VERSION;
        message->op %= CFIO_OP_COUNT;
        message->tail_bytes = (uint32_t)(size - sizeof *message);
        try_message(copy, size);
        message->tail_bytes = 0;
        try_message(copy, sizeof *message);
    }
    free(copy);
    return 0;
}
