#include "cli/cli.h"

#include "common/base.h"
#include "launcher.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct cfio_command *const commands[] = {
    &cfio_run_command,  &cfio_report_command, &cfio_doctor_command,
    &cfio_wait_command, &cfio_serve_command,
};

int cfio_command_help(const struct cfio_command *command)
{
    printf("usage: cfio %s%s\n\n%s", command->name, command->usage, command->help);
    return EXIT_SUCCESS;
}

int cfio_command_misused(const struct cfio_command *command)
{
    fprintf(stderr, "usage: cfio %s%s\nSee `cfio %s --help`.\n", command->name, command->usage,
            command->name);
    return CFIO_EXIT_USAGE;
}

int cfio_command_parse_help(const struct cfio_command *command, int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int option = getopt_long(argc, argv, "+h", options, NULL);

    if (option == -1)
        return -1;
    return option == 'h' ? cfio_command_help(command) : cfio_command_misused(command);
}

static int overview(FILE *out, int status)
{
    fputs("usage: cfio COMMAND [ARGUMENT...]\n\n"
          "cfioshim moves an MPI program's NetCDF and MPI-IO writes to I/O servers.\n\n",
          out);
    for (size_t index = 0; index < CFIO_COUNT(commands); index++)
        fprintf(out, "  %-8s%s\n", commands[index]->name, commands[index]->purpose);
    fputs("\n  -h, --help     show this, or after a command its own help\n"
          "  -V, --version  show the version and the MPI that this build is for\n",
          out);
    return status;
}

static int dispatch(int argc, char **argv)
{
    bool help = strcmp(argv[0], "help") == 0;

    if (help && argc == 1)
        return overview(stdout, EXIT_SUCCESS);
    for (size_t index = 0; index < CFIO_COUNT(commands); index++) {
        if (strcmp(argv[help], commands[index]->name) != 0)
            continue;
        optind = 0;
        return help ? cfio_command_help(commands[index]) : commands[index]->run(argc, argv);
    }
    cfio_log(CFIO_LOG_ERROR, "'%s' is not a command", argv[help]);
    return overview(stderr, CFIO_EXIT_USAGE);
}

static int parse_and_run(int argc, char **argv)
{
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    int option = getopt_long(argc, argv, "+hV", options, NULL);

    if (option == 'h')
        return overview(stdout, EXIT_SUCCESS);
    if (option == 'V') {
        puts("cfio (cfioshim) " CFIO_VERSION " for " CFIO_MPI_KIND);
        return EXIT_SUCCESS;
    }
    if (option != -1 || optind >= argc)
        return overview(stderr, CFIO_EXIT_USAGE);
    return dispatch(argc - optind, argv + optind);
}

int main(int argc, char **argv)
{
    int status = parse_and_run(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout))
        return CFIO_FAIL(EXIT_FAILURE, "cannot write the output: %m");
    return status;
}
