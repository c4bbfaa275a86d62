/* The cfio command. It is not linked to MPI, so it also runs on a login node that has none. */
#pragma once

#include "common/log.h"

#include <limits.h>
#include <stdbool.h>

#define CFIO_EXIT_USAGE 2

#define CFIO_LIBRARY_NAME "libcfioshim.so"

/* Prints an error, and gives `status` for the caller to return. */
#define CFIO_FAIL(status, ...) (cfio_log(CFIO_LOG_ERROR, __VA_ARGS__), status)

struct cfio_command {
    const char *name;
    const char *purpose;
    const char *usage; /* the arguments */
    const char *help;
    int (*run)(int argc, char **argv); /* argv[0] is the command's name; returns the exit status */
};

extern const struct cfio_command cfio_run_command, cfio_serve_command, cfio_wait_command,
    cfio_report_command, cfio_doctor_command;

/* Prints the help on stdout and returns success. */
int cfio_command_help(const struct cfio_command *command);

/* Prints the usage on stderr, after a message with the cause, and returns CFIO_EXIT_USAGE. */
int cfio_command_misused(const struct cfio_command *command);

/* For a command whose only option is --help. Returns an exit status, or -1 to go on at optind. */
int cfio_command_parse_help(const struct cfio_command *command, int argc, char **argv);

/* ---- cli/paths.c ---- */

struct cfio_install {
    char command[PATH_MAX];
    char library[PATH_MAX + sizeof CFIO_LIBRARY_NAME];
};

/* This executable, and the library beside it, as in the build tree and once installed. */
const struct cfio_install *cfio_install(void);

/* Why LD_PRELOAD cannot name the library, or null if it can. */
const char *cfio_install_preload_fault(void);

/* LD_PRELOAD with the library added, to be freed. Ends the process if the above finds a fault. */
char *cfio_install_preload(void);

/* Finds an executable file as a shell would. */
bool cfio_find_program(const char *name, char path[PATH_MAX]);

/* ---- cli/capture.c ---- */

/* Runs a command, and gives all that it printed, to be freed. Returns zero if it succeeded. */
int cfio_capture(const char *const *words, char **output);
