#include "report/report.h"

const char *const cfio_cause_keys[CFIO_CAUSES] = {
    [CFIO_CAUSE_COPY] = "copy_s",     [CFIO_CAUSE_DIRECT] = "direct_s",
    [CFIO_CAUSE_BUFFER] = "buffer_s", [CFIO_CAUSE_COMMIT] = "commit_s",
    [CFIO_CAUSE_GUARD] = "guard_s",   [CFIO_CAUSE_DRAIN] = "drain_s",
};

const char *const cfio_series_keys[CFIO_SERIES_KINDS] = {
    [CFIO_SERIES_CALL] = "call",         [CFIO_SERIES_BUFFER] = "buffer",
    [CFIO_SERIES_COMMIT] = "commit",     [CFIO_SERIES_GUARD] = "guard",
    [CFIO_SERIES_DRAIN] = "drain",       [CFIO_SERIES_WAIT_MEAN] = "wait_mean",
    [CFIO_SERIES_FILL_MAX] = "fill_max", [CFIO_SERIES_FILL_MEAN] = "fill_mean",
    [CFIO_SERIES_BUSY_MAX] = "busy_max", [CFIO_SERIES_BUSY_MEAN] = "busy_mean",
};

const char *const cfio_counter_keys[CFIO_COUNTER_KINDS] = {
    [CFIO_COUNTER_LINKS_SHM] = "links_shm",
    [CFIO_COUNTER_LINKS_VERBS] = "links_verbs",
    [CFIO_COUNTER_LINKS_TCP] = "links_tcp",
    [CFIO_COUNTER_MESSAGES] = "messages",
    [CFIO_COUNTER_LEDGER_REQUESTS] = "ledger_requests",
    [CFIO_COUNTER_BYTES_RECEIVED] = "bytes_received",
    [CFIO_COUNTER_WRITE_CALLS] = "write_calls",
    [CFIO_COUNTER_BYTES_WRITTEN] = "bytes_written",
    [CFIO_COUNTER_BYTES_WRITTEN_BIG] = "bytes_written_big",
    [CFIO_COUNTER_POLICY_WAITS] = "policy_waits",
};

_Static_assert(CFIO_COUNTER_KINDS == 10, "give a new counter a key here and in docs/report.md");
