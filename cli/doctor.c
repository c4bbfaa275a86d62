/* cfio doctor: finds what would keep the shim from working, before a job waits in a queue. */
#include "cli/doctor.h"

#include "cli/cli.h"
#include "cli/table.h"
#include "launcher.h"
#include "mpi_library.h"

#include <getopt.h>
#include <netcdf_meta.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int faults;

void cfio_finding(enum cfio_verdict verdict, const char *topic, const char *remedy,
                  const char *format, ...)
{
    static const char *const labels[] = {"ok", "note", "FAULT"};
    char text[3 * PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printf("%-6s %-10s ", labels[verdict], topic);
    cfio_put_text(stdout, text, false);
    if (remedy)
        printf("\n%-6s %-10s %s", "", "  remedy:", remedy);
    putchar('\n');
    fflush(stdout); /* The next check loads somebody's library, which may crash. */
    faults += verdict == CFIO_VERDICT_FAULT;
}

/* Loading it is the only sure test, and that must happen as a process starts. */
static void check_library(void)
{
    const char *library = cfio_install()->library, *fault = cfio_install_preload_fault();
    const char *remedy =
        "build and install cfioshim again, in a plain path: make install PREFIX=DIR";

    if (fault) {
        CFIO_FAULT("install", remedy, "%s: %s", library, fault);
        return;
    }
    char variable[sizeof cfio_install()->library + sizeof "LD_PRELOAD="], *said;
    snprintf(variable, sizeof variable, "LD_PRELOAD=%s", library);
    const char *words[] = {"env", variable, cfio_install()->command, "--version", NULL};
    if (cfio_capture(words, &said) == 0 && strncmp(said, "cfio ", strlen("cfio ")) == 0)
        CFIO_OK("install", "%s, version " CFIO_VERSION ", built with NetCDF " NC_VERSION, library);
    else
        CFIO_FAULT("install", remedy, "%s does not load: %.*s", library, (int)strcspn(said, "\n"),
                   said);
    free(said);
}

static void check_launcher(void)
{
    char path[PATH_MAX];

    if (cfio_find_program(CFIO_LAUNCHER, path))
        CFIO_OK("launcher", "%s", path);
    else
        CFIO_NOTE("launcher", "name one, as in: cfio run --launcher srun", "%s is missing",
                  CFIO_LAUNCHER);
}

static void check_settings(void)
{
    if (cfio_settings_parse(&cfio_settings, environ) != 0)
        CFIO_FAULT("settings", "correct or unset the variable that the message above names",
                   "a CFIO_ variable would stop the job");
    else if (cfio_settings.servers == 0)
        CFIO_NOTE("settings", "unset CFIO_SERVERS", "CFIO_SERVERS=0 turns the shim off");
    else
        CFIO_OK("settings", "valid");
}

static int doctor(int argc, char **argv)
{
    int status = cfio_command_parse_help(&cfio_doctor_command, argc, argv);

    if (status >= 0)
        return status;
    if (optind + 1 < argc)
        return cfio_command_misused(&cfio_doctor_command);
    check_library();
    check_launcher();
    check_settings();
    if (optind < argc)
        cfio_doctor_program(argv[optind]);
    else
        cfio_doctor_mpi(CFIO_MPI_LIBRARY);
    cfio_doctor_host(); /* After the MPI, as in a job: that may bring its own libibverbs. */
    if (optind == argc)
        puts("To check a program's linking, MPI and NetCDF too, run: cfio doctor PROGRAM");
    return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct cfio_command cfio_doctor_command = {
    .name = "doctor",
    .purpose = "check the installation, this host and a program",
    .usage = " [PROGRAM]",
    .help =
        "Checks the installation, the settings, RDMA devices, locked memory and memory. With a\n"
        "PROGRAM, also how it is linked, and its MPI and NetCDF: it loads those libraries, but\n"
        "does not run the program. Run it on a compute node, in the job's environment.\n"
        "\n"
        "Exit status: 0 unless there is a FAULT. A note does not keep the shim from working.\n",
    .run = doctor,
};
