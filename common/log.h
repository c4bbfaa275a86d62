/* Messages on stderr. Each is one write(2), so lines from different ranks do not mix. */
#pragma once

enum cfio_log_level {
    CFIO_LOG_ERROR,
    CFIO_LOG_NOTE,
    CFIO_LOG_DETAIL,
};

/* Sets the rank that messages name (negative: none) and the most detailed level to print. */
void cfio_log_configure(int rank, int verbosity);

/* Prints one line; keeps errno. Control characters, as in a user's path, are shown as '?'. */
void cfio_log(enum cfio_log_level level, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Prints an error and ends this process at once, without exit handlers. Its peers follow. */
_Noreturn void cfio_fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same without a message. `_exit` would not do: the guard wraps it, and waits for a landing. */
_Noreturn void cfio_exit_now(int status);
