/*
 * getopt cannot read this line: the launchers' options have one dash or two, and take no value,
 * one or two. So a few whole words are picked out, and all others are passed on as they are.
 */
#include "cli/launch.h"

#include "cli/cli.h"
#include "common/base.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define RANKS_MAX 100000000

#define COUNT_OPTION "@(-n[0-9]*|?(-)-@(n|np|ntasks)?(=*))"
#define OUR_VARIABLE "@(LD_PRELOAD|CFIO_RATIO|CFIO_SERVERS)"

static bool matches(const char *word, const char *pattern)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static void remove_words(struct cfio_part *part, int index, int count)
{
    part->word_count -= count;
    memmove(part->words + index, part->words + index + count,
            (size_t)(part->word_count - index) * sizeof *part->words);
}

/* Removes an option and returns its value, from "-n4", "--name=4" or the next word; or null. */
static const char *take_option(struct cfio_part *part, int index)
{
    const char *word = part->words[index];
    const char *value = strchr(word, '=');
    bool separate = !value && !matches(word, "-n[0-9]*");

    if (separate && index + 1 == part->word_count)
        return CFIO_FAIL(NULL, "%s needs a value", word);
    value = separate ? part->words[index + 1] : value ? value + 1 : word + 2;
    remove_words(part, index, 1 + separate);
    return value;
}

/* The first word from `first` on that names an executable file other than a launcher, or the end.
 */
static int find_executable(const struct cfio_part *part, int first)
{
    char path[PATH_MAX];

    for (; first < part->word_count; first++)
        if (cfio_find_program(part->words[first], path) &&
            (first == 0 || !matches(part->words[first - 1], "?(-)-launcher?(-exec)")))
            break;
    return first;
}

/*
 * Where the launcher's options end, given that they reach `first`. A value can look like the
 * program, as in `--mca plm_rsh_agent ssh`; the options after it are then passed on unseen.
 */
static int find_program(const struct cfio_part *part, int first)
{
    int index = find_executable(part, first);

    if (index < part->word_count)
        return index;
    /* The program may exist only where the job runs. Take the first word that follows no option. */
    for (index = first; index < part->word_count; index++)
        if (part->words[index][0] != '-' &&
            (index == first || matches(part->words[index - 1], "@(--|--dry-run|*=*|[!-]*)")))
            break;
    return index;
}

/* Takes out the rank count, and returns where it stood; or -1. */
static int take_ranks(struct cfio_part *part)
{
    int index = 0;
    char *end;

    while (index < part->word_count && !matches(part->words[index], COUNT_OPTION))
        index++;
    /* An -n after the program is the program's own. */
    if (index == part->word_count || part->words[0][0] != '-' ||
        (find_executable(part, 0) < index && find_executable(part, index) == part->word_count))
        return CFIO_FAIL(-1, "give the number of ranks before each program, as in: -n 96 ./model");
    const char *value = take_option(part, index);
    if (!value)
        return -1;
    long ranks = strtol(value, &end, 10);
    if (*end || ranks < 1 || ranks > RANKS_MAX)
        return CFIO_FAIL(-1, "-n '%s' is not valid: it must be a whole number from 1 to %d", value,
                         RANKS_MAX);
    part->ranks = (int)ranks;
    return index;
}

/* Refuses the options with which the program would quietly see the wrong number of ranks. */
static bool check_option(const char *word, const char *next)
{
    if (matches(word, COUNT_OPTION))
        return CFIO_FAIL(false, "the number of ranks is given twice; put ':' between programs");
    if (matches(word, "?(-)-@(multi-prog|configfile|app)"))
        return CFIO_FAIL(false, "%s hides the programs from cfio; list them with ':' between",
                         word);
    if (matches(word, "?(-)-?(g)env@(none|list)") ||
        (matches(word, "--export=*") && !matches(word, "--export=ALL*")) ||
        (matches(word, "--export") && !matches(next, "ALL*")))
        return CFIO_FAIL(false, "%s would keep the preload from the ranks; leave it out", word);
    if (matches(word, "?(*[=,])" OUR_VARIABLE "=*") ||
        (matches(word, "?(-)-?(g)env") && matches(next, OUR_VARIABLE)))
        return CFIO_FAIL(false, "set LD_PRELOAD, CFIO_RATIO and CFIO_SERVERS in front of "
                                "`cfio run`, not in a launcher option");
    return true;
}

static bool take_our_options(struct cfio_launch *launch, struct cfio_part *part, int program)
{
    int kept = part->word_count - program;

    for (int index = 0; index < part->word_count - kept;) {
        const char *word = part->words[index];

        if (matches(word, "--launcher?(=*)")) {
            launch->launcher = take_option(part, index);
            if (!launch->launcher)
                return false;
        } else if (matches(word, "@(--dry-run|--help|--)")) {
            launch->dry_run |= matches(word, "--dry-run");
            launch->help |= matches(word, "--help");
            remove_words(part, index, 1);
        } else {
            index++;
            if (!check_option(word, index < part->word_count ? part->words[index] : ""))
                return false;
        }
    }
    return true;
}

static bool parse_part(struct cfio_launch *launch, struct cfio_part *part)
{
    int first = take_ranks(part);

    if (first < 0)
        return false;
    if (!take_our_options(launch, part, find_program(part, first)))
        return false;
    if (!part->word_count && !launch->help)
        return CFIO_FAIL(false, "name a program after -n %d", part->ranks);
    part->serves = part->word_count >= 2 && matches(part->words[part->word_count - 1], "serve") &&
                   matches(part->words[part->word_count - 2], "?(*/)cfio?(.*)");
    return true;
}

bool cfio_launch_parse(struct cfio_launch *launch, int count, char **words)
{
    launch->help = count > 0 && matches(words[0], "@(-h|--help)");
    for (int first = 0, end = 0; first <= count && !launch->help; first = ++end) {
        while (end < count && strcmp(words[end], ":") != 0)
            end++;
        if (launch->part_count == CFIO_LAUNCH_PARTS - 1) /* The last is kept for the servers. */
            return CFIO_FAIL(false, "a launch can have at most %d programs", launch->part_count);
        struct cfio_part *part = &launch->parts[launch->part_count++];
        *part = (struct cfio_part){.words = words + first, .word_count = end - first};
        if (!parse_part(launch, part))
            return false;
    }
    return true;
}
