#include "rdma/wire.h"

#include <stdarg.h>
#include <stdio.h>

void cfio_wire_print(struct cfio_packet *packet, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(packet->tail, sizeof packet->tail, format, arguments);
    va_end(arguments);
    packet->message.tail_bytes = (uint32_t)MIN((size_t)length + 1, sizeof packet->tail);
}

int64_t cfio_wire_move_counter(int64_t counters[CFIO_STREAM_COUNTERS],
                               const struct cfio_message *message)
{
    int64_t *counter = &counters[message->id], old_value = *counter;

    __builtin_add_overflow(message->flags ? 0 : old_value, message->value, counter);
    return old_value;
}

static enum cfio_link_role role_of(enum cfio_op op)
{
    if (op == CFIO_OP_HELLO)
        return CFIO_ROLE_UNKNOWN;
    if (op < CFIO_OP_ENROLL)
        return CFIO_ROLE_DATA;
    if (op < CFIO_OP_END)
        return CFIO_ROLE_LEDGER;
    if (op == CFIO_OP_END)
        return CFIO_ROLE_LIFELINE;
    return op < CFIO_OP_REPLY ? CFIO_ROLE_SERVER : CFIO_ROLE_REPLIES;
}

static bool tail_fits(const struct cfio_message *message)
{
    switch (message->op) {
    case CFIO_OP_OPEN:
    case CFIO_OP_PART:
    case CFIO_OP_LANDED:
    case CFIO_OP_LOST:
        return message->tail_bytes && cfio_wire_tail(message)[message->tail_bytes - 1] == '\0';
    case CFIO_OP_ANSWER:
        return true;
    case CFIO_OP_RELEASE:
        return message->tail_bytes % sizeof(uint64_t) == 0;
    default:
        return message->tail_bytes == 0;
    }
}

static bool plan_fits(const struct cfio_plan *plan, int servers)
{
    const struct cfio_layout *layout = &plan->layout;

    return plan->kind <= CFIO_STREAM_REPLAY && layout->block_bytes && layout->owners &&
           layout->owners <= (plan->kind == CFIO_STREAM_REPLAY ? 1 : CFIO_OWNERS_MAX) &&
           layout->step && layout->first < (uint32_t)servers &&
           (uint64_t)(layout->owners - 1) * layout->step < (uint64_t)servers;
}

static bool ref_fits(const struct cfio_ref *ref)
{
    return ref->bytes && ref->bytes <= CFIO_PIECE_MAX_BYTES && ref->offset % CFIO_PIECE_ALIGN == 0;
}

static bool piece_fits(const struct cfio_piece *piece)
{
    return ref_fits(&piece->ref) && piece->run_count && piece->run_count <= CFIO_PIECE_MAX_RUNS &&
           cfio_wire_table_bytes(piece->run_count) + piece->data_bytes == piece->ref.bytes &&
           piece->first >= 0 && piece->end > piece->first;
}

static bool record_fits(const struct cfio_message *message)
{
    const struct cfio_ref *ref = &message->piece.ref;

    return ref_fits(ref) && (uint64_t)message->value <= CFIO_REPLAY_ANSWER_MAX &&
           (message->flags <= CFIO_RECORD_ASKED || ref->bytes > CFIO_DRAFT_HEAD_BYTES);
}

static bool fields_fit(const struct cfio_message *message, int servers)
{
    switch (message->op) {
    case CFIO_OP_HELLO:
        return message->flags > CFIO_ROLE_UNKNOWN && message->flags < CFIO_ROLE_REPLIES &&
               message->value >= 0 &&
               message->value < (message->flags == CFIO_ROLE_SERVER ? servers : INT_MAX);
    case CFIO_OP_OPEN:
    case CFIO_OP_ENROLL:
        return plan_fits(&message->plan, servers);
    case CFIO_OP_WRITE:
        return piece_fits(&message->piece);
    case CFIO_OP_RECORD:
        return record_fits(message);
    case CFIO_OP_COUNTER:
        return message->id < CFIO_STREAM_COUNTERS;
    case CFIO_OP_GROW:
        return message->value > 0;
    case CFIO_OP_SHRINK:
        return message->value >= 0;
    case CFIO_OP_HOLD:
    case CFIO_OP_HELD:
        return message->value == 1 || message->value == -1;
    case CFIO_OP_END:
        return message->flags <= CFIO_ENDING_JOB;
    default:
        return true;
    }
}

const struct cfio_message *cfio_wire_decode(const void *bytes, size_t length,
                                            enum cfio_link_role role, int servers)
{
    const struct cfio_message *message = bytes;

    if (length < sizeof *message || length > CFIO_LINK_MESSAGE_MAX ||
        message->version != CFIO_WIRE_VERSION || cfio_wire_bytes(message) != length ||
        message->op >= CFIO_OP_COUNT || role_of(message->op) != role)
        return NULL;
    return tail_fits(message) && fields_fit(message, servers) ? message : NULL;
}

bool cfio_wire_runs_fit(const struct cfio_run *runs, const struct cfio_piece *piece)
{
    int64_t end = piece->first;
    int64_t bytes = 0;

    for (const struct cfio_run *run = runs; run < runs + piece->run_count; run++) {
        int64_t span = 0;

        if (run->offset < end || run->length < 1 || run->length > piece->data_bytes ||
            run->count < 1 || run->count > (int64_t)CFIO_PIECE_MAX_BYTES)
            return false;
        if (run->count > 1 && (run->stride < run->length ||
                               __builtin_mul_overflow(run->count - 1, run->stride, &span)))
            return false;
        if (__builtin_add_overflow(run->offset, span, &end) ||
            __builtin_add_overflow(end, run->length, &end))
            return false;
        bytes += run->count * run->length;
    }
    return runs->offset == piece->first && end == piece->end && bytes == piece->data_bytes;
}
