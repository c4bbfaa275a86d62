/*
 * The messages between clients, owners and the ledger; docs/architecture.md shows them at work.
 * Each is one fixed header, and for some a tail. Ranks share a byte order.
 */
#pragma once

#include "common/runs.h"
#include "rdma/link.h"
#include "rdma/plan.h"

#define CFIO_WIRE_VERSION      1
#define CFIO_PIECE_MAX_BYTES   CFIO_MIB
#define CFIO_PIECE_MAX_RUNS    2048
#define CFIO_STREAM_COUNTERS   2
#define CFIO_PIECE_ALIGN       ((size_t)64)
#define CFIO_REPLAY_ANSWER_MAX CFIO_MIB

/* After each name come the fields that it uses and, after an arrow, those of its reply. */
enum cfio_op {
    CFIO_OP_HELLO, /* flags: role; value: client or server index -> */

    /* From a client to an owner. */
    CFIO_OP_OPEN,    /* plan; tail: path -> flags: refusal; value: size */
    CFIO_OP_DISCARD, /* stream, which another owner refused */
    CFIO_OP_WRITE,   /* stream, piece */
    CFIO_OP_RECORD,  /* stream, piece.ref; flags; id: foreseen ns; value: room -> ANSWERs */
    CFIO_OP_FENCE,   /* stream; id: a horizon that must land before the file changes further */
    CFIO_OP_GROW,    /* stream; value: size */
    CFIO_OP_SHRINK,  /* stream; value: size. Only the lead owner makes the call. */
    CFIO_OP_COMMIT,  /* stream, id, flags -> failure; flags: WAIT, GONE, CROWDED */
    CFIO_OP_FLUSH,   /* stream; flags: a direct write follows -> failure, once all has landed */
    CFIO_OP_CHECK,   /* stream; flags: flush if the file is held -> failure; flags: CROWDED */
    CFIO_OP_SIZE,    /* stream -> failure, value */
    CFIO_OP_COUNTER, /* stream, value; id: which; flags: set, not add -> value */
    CFIO_OP_HURRY,   /* the buffer is full: stop waiting for neighbouring pieces */

    /* From a client to the ledger. */
    CFIO_OP_ENROLL,        /* plan -> flags: refusal; plan */
    CFIO_OP_WITHDRAW,      /* stream, which an owner refused */
    CFIO_OP_PLEDGE,        /* stream; id and flags of a commit -> failure, if CFIO_COMMIT_WAIT */
    CFIO_OP_TOLD,          /* stream, whose failure the program now has */
    CFIO_OP_HORIZON,       /* -> id: covers the commits so far; zero if they have all landed */
    CFIO_OP_HOLD,          /* inode; value: +1 or -1 */
    CFIO_OP_AWAIT_FILE,    /* inode -> */
    CFIO_OP_AWAIT_COMMITS, /* -> */
    CFIO_OP_AWAIT_ALL,     /* -> */
    CFIO_OP_FINALIZE,      /* flags: the client has no open stream, and leaves -> */
    CFIO_OP_END,           /* flags: enum cfio_ending -> */

    /* From a server to the ledger. Between servers, each message gets an empty reply. */
    CFIO_OP_LANDED,        /* stream; id of a commit; failure; tail: its text */
    CFIO_OP_LOST,          /* stream, which nobody will commit; failure; tail: its text */
    CFIO_OP_AWAIT_HORIZON, /* id */
    CFIO_OP_DRAINED,       /* id */

    /* From an owner to the lead. */
    CFIO_OP_PART, /* id of a commit that the owner has done; failure; tail: its text */

    /* From the ledger to a server. */
    CFIO_OP_REACHED,  /* id: a horizon that has landed */
    CFIO_OP_DOOMED,   /* id: the first horizon that never will */
    CFIO_OP_FORGIVEN, /* id of a commit whose failure the program has */
    CFIO_OP_HELD,     /* inode; value: +1 or -1 */
    CFIO_OP_ABANDON,  /* stream, whose client is exiting */
    CFIO_OP_DRAIN,    /* id, flags; inode, unless CFIO_DRAIN_ALL */
    CFIO_OP_FINALIZED,
    CFIO_OP_FINISHED, /* value: exit status; flags: the job ended in order */

    /* From a server to a client. */
    CFIO_OP_REPLY,
    CFIO_OP_ANSWER,  /* tail: the next bytes of a record's answer */
    CFIO_OP_RELEASE, /* tail: the offset, a uint64_t, of each piece that is no longer needed */
    CFIO_OP_ALERT,   /* id: the cfio_wire_alert_bit of each file that is held or has failed */
    CFIO_OP_STOPPED, /* the job has failed, and the cause has been printed */

    CFIO_OP_COUNT,
};

/* What a link is for. It decides which messages the link may carry. */
enum cfio_link_role {
    CFIO_ROLE_UNKNOWN,
    CFIO_ROLE_DATA,
    CFIO_ROLE_LEDGER,
    CFIO_ROLE_LIFELINE,
    CFIO_ROLE_SERVER,
    CFIO_ROLE_REPLIES, /* the way back, on any link */
    CFIO_ROLE_COUNT,
};

enum cfio_refusal {
    CFIO_REFUSAL_NONE,
    CFIO_REFUSAL_UNSEEN,   /* the owner cannot open the same file */
    CFIO_REFUSAL_FULL,     /* it is short of descriptors */
    CFIO_REFUSAL_BEHIND,   /* it is slower than its clients would be */
    CFIO_REFUSAL_PATH,     /* libnetcdf would not take its resolved path as it is */
    CFIO_REFUSAL_CONFLICT, /* the file is open in a way that cannot share its order */
    CFIO_REFUSAL_LANDING,  /* the same, but only until earlier streams have landed */
    CFIO_REFUSAL_COUNT,
};

/*
 * On a network each message costs a round trip, so small records gather in a *draft*: a piece that
 * the owner knows of, and that the client goes on adding to. It starts with its present length. The
 * owner reads that whenever someone else waits for the file, so what was added has its place in the
 * order at once. The client seals the draft before it sends anything else.
 */
enum cfio_record_flags {
    CFIO_RECORD_ASKED = 1,
    CFIO_RECORD_DRAFT = 2,  /* the reference is to all its room, and is not released */
    CFIO_RECORD_SEALED = 4, /* the piece of a draft, of which the owner may have read a part */
};

#define CFIO_DRAFT_HEAD_BYTES CFIO_PIECE_ALIGN

/* A draft's first word. The owner may read it while it changes, so its upper half is a check. */
static inline uint64_t cfio_wire_draft_word(uint32_t bytes)
{
    return (bytes * UINT64_C(0x9e3779b97f4a7c15) & ~(uint64_t)UINT32_MAX) | bytes;
}

enum cfio_commit_flags {
    CFIO_COMMIT_CLOSE = 1,
    CFIO_COMMIT_FSYNC = 2,    /* the owners call fsync */
    CFIO_COMMIT_DURABLE = 4,  /* the program itself asked for durability */
    CFIO_COMMIT_WAIT = 8,     /* wait whatever CFIO_WAIT says */
    CFIO_COMMIT_GONE = 16,    /* in a reply: the stream was closed when its client began to exit */
    CFIO_COMMIT_CROWDED = 32, /* in a reply: the file has had several streams open at once */
};

enum cfio_drain_flags {
    CFIO_DRAIN_ALL = 1,
    CFIO_DRAIN_AUDIT = 2, /* report the failures of open streams */
    CFIO_DRAIN_FINAL = 4, /* close those streams, and take nothing further from clients */
};

enum cfio_ending {
    CFIO_ENDING_MAYBE,   /* the program may go on, as after a signal that it handles */
    CFIO_ENDING_PROCESS, /* this process exits; the launcher decides about the others */
    CFIO_ENDING_JOB,     /* an abort or a fatal signal: the servers take nothing further */
};

/* Staged bytes. A write's are a table of ascending runs and then, aligned, their data. */
struct cfio_piece {
    struct cfio_ref ref;
    int64_t first; /* the file offset of its first byte */
    int64_t end;   /* and of the one after its last */
    uint32_t run_count;
    uint32_t data_bytes;
};

struct cfio_message {
    uint16_t version;
    uint16_t op;
    uint32_t flags;
    int32_t failure;
    uint32_t tail_bytes;
    uint64_t stream;
    uint64_t id;
    uint64_t inode;
    int64_t value;
    union {
        struct cfio_plan plan;
        struct cfio_piece piece;
    };
};

_Static_assert(sizeof(struct cfio_run) == 32, "runs travel in staging");
_Static_assert(sizeof(struct cfio_message) == 112, "a change needs a new CFIO_WIRE_VERSION");

#define CFIO_WIRE_TAIL_MAX (CFIO_LINK_MESSAGE_MAX - sizeof(struct cfio_message))

/* A message with room for its tail, which follows it directly. */
struct cfio_packet {
    struct cfio_message message;
    char tail[CFIO_WIRE_TAIL_MAX];
};

/* CFIO_MESSAGE(CFIO_OP_FLUSH, .stream = id) */
#define CFIO_MESSAGE(...) ((struct cfio_message){.version = CFIO_WIRE_VERSION, .op = __VA_ARGS__})

static inline bool cfio_wire_is_for_ledger(enum cfio_op op)
{
    return op >= CFIO_OP_ENROLL && op < CFIO_OP_PART;
}

static inline size_t cfio_wire_bytes(const struct cfio_message *message)
{
    return sizeof *message + message->tail_bytes;
}

static inline const char *cfio_wire_tail(const struct cfio_message *message)
{
    return (const char *)(message + 1);
}

static inline size_t cfio_wire_table_bytes(size_t run_count)
{
    return roundup(run_count * sizeof(struct cfio_run), CFIO_PIECE_ALIGN);
}

static inline unsigned cfio_wire_alert_bit(uint64_t inode)
{
    return (unsigned)(inode % 61);
}

/* Carries out CFIO_OP_COUNTER, and returns the old value. */
int64_t cfio_wire_move_counter(int64_t counters[CFIO_STREAM_COUNTERS],
                               const struct cfio_message *message);

/* Formats the packet's tail as text, cut to fit. */
void cfio_wire_print(struct cfio_packet *packet, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Checks received bytes, aligned to 8. Returns them as a message, or null if they are not one. */
const struct cfio_message *cfio_wire_decode(const void *bytes, size_t length,
                                            enum cfio_link_role role, int servers);

/* Whether a fetched table ascends and agrees with its piece. */
bool cfio_wire_runs_fit(const struct cfio_run *runs, const struct cfio_piece *piece);
