/* cfio run: adds the servers' ranks and the preload to a launch, then becomes the launcher. */
#include "cli/cli.h"

#include "cli/launch.h"
#include "common/settings_table.h"
#include "launcher.h"
#include "report/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define utarray_oom() cfio_fatal("out of memory")
#include <utarray.h>

#define EXIT_NO_LAUNCHER 127 /* as a shell */

enum launcher {
    HYDRA,
    OPEN_MPI,
    SRUN,
};

__attribute__((format(printf, 2, 3))) static void add(UT_array *words, const char *format, ...)
{
    va_list arguments;
    char *word;

    va_start(arguments, format);
    if (vasprintf(&word, format, arguments) < 0)
        utarray_oom();
    va_end(arguments);
    utarray_push_back(words, &word);
    free(word);
}

static enum launcher launcher_kind(const char *launcher)
{
    if (strcmp(basename(launcher), "srun") == 0)
        return SRUN;
    return strcmp(CFIO_MPI_KIND, "openmpi") == 0 ? OPEN_MPI : HYDRA;
}

/*
 * The carve takes ceil(N / (ratio + 1)) of an executable's N ranks, which is just what is added
 * here. It would share an exact count among the executables in its own way, and srun does not tell
 * it where one ends; those coupled launches get a part of `cfio serve` instead.
 */
static void add_servers(struct cfio_launch *launch, const struct cfio_settings *settings,
                        enum launcher kind)
{
    static char *serve[] = {NULL, "serve"};
    bool apart = launch->part_count > 1 && (settings->servers > 0 || kind == SRUN);
    int servers = 0;

    for (int index = 0; index < launch->part_count; index++)
        if (launch->parts[index].serves || settings->servers == 0)
            return;
    for (int index = 0; index < launch->part_count; index++) {
        struct cfio_part *part = &launch->parts[index];
        int by_ratio = howmany(part->ranks, settings->ratio);

        servers = settings->servers > 0 ? settings->servers : MIN(servers + by_ratio, INT_MAX / 2);
        if (!apart)
            part->ranks += settings->servers > 0 ? servers : by_ratio;
    }
    serve[0] = (char *)cfio_install()->command;
    if (apart)
        launch->parts[launch->part_count++] = (struct cfio_part){servers, true, serve, 2};
}

/* The settings are repeated, so that a printed command does the same in another shell. */
static void add_variables(UT_array *words)
{
    char *preload = cfio_install_preload();

    add(words, "LD_PRELOAD=%s", preload);
    free(preload);
    for (const struct cfio_setting *setting = cfio_settings_table; setting->name; setting++) {
        const char *value = getenv(setting->name);

        if (value)
            add(words, "%s=%s", setting->name, value);
    }
}

static const char *word_at(UT_array *words, unsigned index)
{
    return ((char **)words->d)[index];
}

/* Adds to `words`, which so far holds the variables. */
static void add_command(UT_array *words, const struct cfio_launch *launch, enum launcher kind)
{
    unsigned variables = utarray_len(words);

    add(words, "%s", launch->launcher);
    for (const struct cfio_part *part = launch->parts; part < launch->parts + launch->part_count;
         part++) {
        if (part > launch->parts)
            add(words, ":");
        /* A batch job can have turned srun's export off. Open MPI exports by name, in each part. */
        if (kind == SRUN)
            add(words, "--export=ALL");
        for (unsigned index = 0; kind == OPEN_MPI && index < variables; index++) {
            const char *variable = word_at(words, index);

            add(words, "-x");
            add(words, "%.*s", (int)strcspn(variable, "="), variable);
        }
        add(words, "-n");
        add(words, "%d", part->ranks);
        for (int index = 0; index < part->word_count; index++)
            add(words, "%s", part->words[index]);
    }
}

static int print_command(UT_array *words)
{
    fputs("env", stdout);
    for (unsigned index = 0; index < utarray_len(words); index++) {
        size_t bytes = CFIO_TEXT_QUOTED_BYTES(strlen(word_at(words, index)));
        char *quoted = malloc(bytes);

        if (!quoted)
            utarray_oom();
        cfio_text_quote(quoted, bytes, word_at(words, index));
        printf(" %s", quoted);
        free(quoted);
    }
    putchar('\n');
    return EXIT_SUCCESS;
}

/* No process of ours stays in between, so signals and the exit status are the launcher's. */
static int execute(UT_array *words, unsigned variables)
{
    utarray_extend_back(words);
    char **all = (char **)words->d;

    for (unsigned index = 0; index < variables; index++)
        if (putenv(all[index]) != 0)
            utarray_oom();
    execvp(all[variables], all + variables);
    cfio_log(CFIO_LOG_ERROR, "cannot start %s: %m; name the launcher with --launcher",
             all[variables]);
    exit(EXIT_NO_LAUNCHER);
}

static int run(int argc, char **argv)
{
    static struct cfio_launch launch = {.launcher = CFIO_LAUNCHER};
    UT_array *words;

    if (!cfio_launch_parse(&launch, argc - 1, argv + 1))
        return cfio_command_misused(&cfio_run_command);
    if (launch.help)
        return cfio_command_help(&cfio_run_command);
    cfio_log_configure(-1, CFIO_LOG_ERROR); /* The job itself warns of unknown settings. */
    if (cfio_settings_parse(&cfio_settings, environ) != 0)
        return CFIO_EXIT_USAGE;

    enum launcher kind = launcher_kind(launch.launcher);
    add_servers(&launch, &cfio_settings, kind);
    utarray_new(words, &ut_str_icd);
    add_variables(words);
    unsigned variables = utarray_len(words);
    add_command(words, &launch, kind);
    int status = launch.dry_run ? print_command(words) : execute(words, variables);
    utarray_free(words);
    return status;
}

const struct cfio_command cfio_run_command = {
    .name = "run",
    .purpose = "launch a program with the shim, and extra ranks as its servers",
    .usage = " [OPTION...] -n RANKS PROGRAM [ARGUMENT...] [: -n RANKS PROGRAM ...]",
    .help = "Launches PROGRAM with the preload, and with enough extra ranks that it still sees\n"
            "RANKS. CFIO_RATIO or CFIO_SERVERS says how many. The exit status is the launcher's.\n"
            "\n"
            "  -n RANKS            the ranks that the program sees (also -np, --ntasks)\n"
            "      --launcher CMD  mpiexec or srun (" CFIO_LAUNCHER ")\n"
            "      --dry-run       print the command, for a batch script, instead of running it\n"
            "\n"
            "All other options go to the launcher:\n"
            "\n"
            "  cfio run -n 96 --bind-to core ./model\n"
            "  cfio run --launcher srun --mpi=pmi2 -n 96 ./model\n",
    .run = run,
};
