/* cfio serve: a rank that is a server from the start. */
#include "cli/cli.h"

#include <dlfcn.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ENTRY "cfioshim_serve"

/* The library must be there from the start, for its thread-local data and its wrappers. */
static int restart_preloaded(void)
{
    const char *present = getenv("LD_PRELOAD");
    char *preload = cfio_install_preload();

    if (present && strcmp(present, preload) == 0) {
        cfio_log(CFIO_LOG_ERROR, "%s did not load; run `cfio doctor`", cfio_install()->library);
    } else {
        if (setenv("LD_PRELOAD", preload, 1) == 0)
            execl(cfio_install()->command, "cfio", "serve", NULL);
        cfio_log(CFIO_LOG_ERROR, "cannot start %s again: %m", cfio_install()->command);
    }
    free(preload);
    return EXIT_FAILURE;
}

static int serve(int argc, char **argv)
{
    int status = cfio_command_parse_help(&cfio_serve_command, argc, argv);

    if (status >= 0)
        return status;
    if (optind < argc)
        return cfio_command_misused(&cfio_serve_command);

    int (*entry)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, ENTRY);
    return entry ? entry() : restart_preloaded();
}

const struct cfio_command cfio_serve_command = {
    .name = "serve",
    .purpose = "be an I/O server, as the last part of a launch",
    .usage = "",
    .help = "Makes these ranks the job's I/O servers, so that none is taken from the program:\n"
            "\n"
            "  LD_PRELOAD=libcfioshim.so mpiexec -n 96 ./model : -n 4 cfio serve\n",
    .run = serve,
};
