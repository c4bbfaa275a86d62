/* cfio wait: for scripts outside the job, which the libc guard does not cover. */
#include "cli/cli.h"

#include "cli/pending.h"
#include "common/marker.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXIT_DIED    3
#define EXIT_TIMEOUT 124 /* as timeout(1) */

#define SILENCE_DEFAULT_S 30
#define SILENCE_MIN_S     (1.5 * CFIO_MARKER_BEAT_S)

#define POLL_MIN_S 0.01
#define POLL_MAX_S 0.5 /* spares a parallel file system's metadata server */

struct file {
    const char *name;
    bool landed;
    struct cfio_pending pending;
};

static bool parse_duration(const char *option, const char *text, double minimum_s, double *seconds)
{
    static const char units[] = "smhd";
    static const double unit_s[] = {1, 60, 3600, 86400};
    char *end;

    *seconds = strtod(text, &end);
    bool has_number = end != text;
    const char *unit = *end ? strchr(units, *end) : NULL;
    if (unit) {
        *seconds *= unit_s[unit - units];
        end++;
    }
    if (has_number && !*end && *seconds >= minimum_s)
        return true;
    return CFIO_FAIL(false,
                     "%s '%s' is not valid: give %g or more seconds, or a time like 5m or 2h",
                     option, text, minimum_s);
}

static int locate(struct file *file)
{
    char path[PATH_MAX];
    struct stat status;

    if (!realpath(file->name, path) || stat(path, &status) != 0)
        return CFIO_FAIL(EXIT_FAILURE, "%s: %m", file->name);
    if (S_ISDIR(status.st_mode))
        return CFIO_FAIL(EXIT_FAILURE, "%s is a directory; name the files in it", file->name);
    /* A file whose name leaves no room for a marker's is never left pending. */
    file->landed = cfio_marker_path(path, file->pending.marker) != 0;
    return EXIT_SUCCESS;
}

static int check(struct file *file, double silence_s)
{
    const struct cfio_pending *pending = &file->pending;
    int state = cfio_pending_check(&file->pending, silence_s);

    if (state < 0)
        return CFIO_FAIL(EXIT_FAILURE, "%s: %s", pending->marker, strerror(-state));
    if (state == CFIO_PENDING_DEAD)
        return CFIO_FAIL(EXIT_DIED,
                         "%s is incomplete: its job died (server process %d on this host is "
                         "gone); write it again, or remove %s to accept it",
                         file->name, pending->pid, pending->marker);
    if (state == CFIO_PENDING_SILENT)
        return CFIO_FAIL(EXIT_DIED,
                         "%s is incomplete: its job died or is suspended (no heartbeat from its "
                         "server%s%s); write it again, or remove %s to accept it",
                         file->name, pending->host[0] ? " on " : "", pending->host,
                         pending->marker);
    file->landed = state == CFIO_PENDING_LANDED;
    return EXIT_SUCCESS;
}

static int await(struct file *files, int count, double timeout_s, double silence_s)
{
    int64_t begin_ns = cfio_now_ns();

    for (;;) {
        int status = EXIT_SUCCESS, left = 0;

        for (struct file *file = files; file < files + count; file++) {
            int outcome = file->landed ? EXIT_SUCCESS : check(file, silence_s);

            status = MAX(status, outcome);
            left += !file->landed;
        }
        if (status || !left)
            return status;
        double waited_s = (double)(cfio_now_ns() - begin_ns) / CFIO_NS_PER_S;
        if (waited_s >= timeout_s)
            break;
        double pause_s = fmin(fmax(waited_s / 10, POLL_MIN_S), POLL_MAX_S);
        usleep((useconds_t)(fmin(pause_s, timeout_s - waited_s) * 1e6));
    }
    for (const struct file *file = files; file < files + count; file++)
        if (!file->landed)
            cfio_log(CFIO_LOG_ERROR, "timed out: %s has not landed after %g s", file->name,
                     timeout_s);
    return EXIT_TIMEOUT;
}

static int wait_for_files(char **names, int count, double timeout_s, double silence_s)
{
    struct file *files = calloc((size_t)count, sizeof *files);
    int status = EXIT_SUCCESS;

    if (!files)
        cfio_fatal("no memory for %d files", count);
    for (int index = 0; index < count; index++) {
        files[index].name = names[index];
        status |= locate(&files[index]);
    }
    if (status == EXIT_SUCCESS)
        status = await(files, count, timeout_s, silence_s);
    free(files);
    return status;
}

static int wait_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"timeout", required_argument, NULL, 't'},
        {"silence", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    double timeout_s = INFINITY, silence_s = SILENCE_DEFAULT_S;
    bool valid = true;

    for (int option; valid && (option = getopt_long(argc, argv, "t:h", options, NULL)) != -1;) {
        if (option == 'h')
            return cfio_command_help(&cfio_wait_command);
        if (option == 't')
            valid = parse_duration("--timeout", optarg, 0, &timeout_s);
        else
            valid = option == 's' && parse_duration("--silence", optarg, SILENCE_MIN_S, &silence_s);
    }
    if (!valid || optind == argc)
        return cfio_command_misused(&cfio_wait_command);
    return wait_for_files(argv + optind, argc - optind, timeout_s, silence_s);
}

const struct cfio_command cfio_wait_command = {
    .name = "wait",
    .purpose = "wait until files that a job has closed are whole",
    .usage = " [--timeout TIME] [--silence TIME] FILE...",
    .help = "Returns once every close or sync that a job has made of each FILE has landed.\n"
            "\n"
            "  -t, --timeout TIME  give up after TIME (90, 0.5, 5m, 2h); 0 looks once\n"
            "      --silence TIME  take a job on another host for dead after TIME without a\n"
            "                      heartbeat (30 seconds)\n"
            "\n"
            "Exit status: 0 landed, 1 a file is missing, 2 bad usage, 3 a job died, 124 timeout.\n",
    .run = wait_command,
};
