#include "common/settings.h"

#include "common/log.h"
#include "common/settings_table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "CFIO_"
#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define OFF    "off no false"
#define ON     "on yes true"

#define FIELD(name) offsetof(struct cfio_settings, name)
#define WORDS(...)  ((const struct cfio_setting_word[]){__VA_ARGS__, {0}})

/* Longer than any setting's name, word or number. */
#define WORD_BYTES 64

struct cfio_settings cfio_settings;

static int finish_report(struct cfio_settings *settings);

const struct cfio_setting cfio_settings_table[] = {
    {"CFIO_RATIO", CFIO_SETTING_COUNT, FIELD(ratio), "15", .minimum = 1, .maximum = 1000000,
     .accepts = "a whole number from 1 to 1000000",
     .meaning = "The most clients for one server: N ranks give ceil(N / (ratio + 1)) servers."},
    {"CFIO_SERVERS", CFIO_SETTING_COUNT, FIELD(servers), "auto", WORDS({"auto", -1}, {OFF, 0}),
     .maximum = 1000000, .accepts = "auto, or a whole number from 0 to 1000000",
     .meaning = "The exact number of servers, in place of the ratio. 0 turns the shim off."},
    {"CFIO_BUFFER_SIZE", CFIO_SETTING_SIZE, FIELD(buffer_bytes), "shared",
     WORDS({"shared auto", 0}), .minimum = CFIO_BUFFER_MIN_BYTES, .maximum = INT64_C(1) << 44,
     .accepts = "shared, or a size from 256K to 16T such as 512M or 2GiB",
     .meaning = "The most staging memory for each client. With `shared`, a host's clients share "
                "an eighth of its memory or of the cgroup's limit, and one may take it all."},
    {"CFIO_TRANSPORT", CFIO_SETTING_WORD, FIELD(transport), "auto",
     WORDS({"auto", CFIO_TRANSPORT_AUTO}, {"shm", CFIO_TRANSPORT_SHM},
           {"verbs", CFIO_TRANSPORT_VERBS}, {"tcp", CFIO_TRANSPORT_TCP}),
     .accepts = "auto, shm, verbs or tcp",
     .meaning = "`auto` takes shared memory on the same host, else verbs, else TCP. Naming one "
                "forces it."},
    {"CFIO_PLACEMENT", CFIO_SETTING_WORD, FIELD(placement), "spread",
     WORDS({"spread", CFIO_PLACEMENT_SPREAD}, {"last", CFIO_PLACEMENT_LAST}),
     .accepts = "spread or last",
     .meaning = "Which ranks become servers: the last of each host, or the last of the job."},
    {"CFIO_PRECONNECT", CFIO_SETTING_FLAG, FIELD(preconnect), "0",
     WORDS({"0 " OFF, false}, {"1 " ON, true}), .accepts = "0 or 1",
     .meaning = "Connect in `MPI_Init` instead of on first use."},
    {"CFIO_WAIT", CFIO_SETTING_WORD, FIELD(wait), "durable",
     WORDS({"durable", CFIO_WAIT_DURABLE}, {"all", CFIO_WAIT_ALL}, {"none", CFIO_WAIT_NONE}),
     .accepts = "durable, all or none",
     .meaning = "Which closes and syncs wait for storage. `durable` means the program's own calls "
                "of `MPI_File_sync`, `ncmpi_sync` and `H5Fflush`."},
    {"CFIO_EXCLUDE", CFIO_SETTING_TEXT, FIELD(exclude), "", .finish = cfio_settings_compile_globs,
     .accepts = "globs, separated by colons or commas",
     .meaning = "Paths that the shim neither forwards nor orders."},
    {"CFIO_REPORT", CFIO_SETTING_TEXT, FIELD(report), "", .finish = finish_report,
     .accepts = "a path", .meaning = "Where to write a JSON report at the end of the job."},
    {"CFIO_VERBOSE", CFIO_SETTING_COUNT, FIELD(verbose), "1", WORDS({OFF, 0}, {ON, 2}),
     .maximum = 2, .accepts = "0, 1 or 2",
     .meaning = "What goes to stderr. 0 (off): errors only. 1: also the rank counts at the start "
                "and a summary at the end. 2 (on): detail."},
    {0},
};

/* The program may have set a locale, in which tolower can treat 'I' differently. */
static char lower(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

/* Copies `length` bytes of text in lower case, cut to fit. */
static void copy_lower(char word[WORD_BYTES], const char *text, size_t length)
{
    length = MIN(length, WORD_BYTES - 1);
    for (size_t i = 0; i < length; i++)
        word[i] = lower(text[i]);
    word[length] = '\0';
}

static bool is_one_of(const char *word, const char *spellings)
{
    while (*spellings) {
        size_t length = strcspn(spellings, " ");

        if (length == strlen(word) && memcmp(word, spellings, length) == 0)
            return true;
        spellings += length + strspn(spellings + length, " ");
    }
    return false;
}

/* Each parser returns a negative number for a text that it cannot read. */
static double parse_count(const char *word)
{
    return word[strspn(word, DIGITS)] ? -1 : (double)strtoll(word, NULL, 10);
}

/* By hand, because strtod follows the locale and also takes "nan" and "0x1p9". */
static double parse_size(const char *word)
{
    static const char units[] = "kmgt";
    double digits = 0;
    double divisor = 1;

    for (; *word >= '0' && *word <= '9'; word++)
        digits = digits * 10 + (*word - '0');
    if (*word == '.')
        for (word++; *word >= '0' && *word <= '9'; word++) {
            digits = digits * 10 + (*word - '0');
            divisor *= 10;
        }
    word += strspn(word, SPACES);

    const char *unit = *word ? strchr(units, *word) : NULL;

    if (unit) {
        digits *= (double)(CFIO_KIB << 10 * (unit - units));
        word += word[1] == 'i' ? 2 : 1;
    }
    return !*word || is_one_of(word, "b byte bytes") ? digits / divisor : -1;
}

static bool parse_value(const struct cfio_setting *setting, const char *text, int64_t *value)
{
    char word[WORD_BYTES];
    double number = -1;

    text += strspn(text, SPACES);
    size_t length = strlen(text);

    while (length > 0 && strchr(SPACES, text[length - 1]))
        length--;
    if (length >= sizeof word)
        return false;
    copy_lower(word, text, length);
    for (const struct cfio_setting_word *each = setting->words; each && each->spellings; each++)
        if (is_one_of(word, each->spellings)) {
            *value = each->value;
            return true;
        }
    if (setting->kind == CFIO_SETTING_COUNT)
        number = parse_count(word);
    else if (setting->kind == CFIO_SETTING_SIZE)
        number = parse_size(word);
    if (number < (double)setting->minimum || number > (double)setting->maximum)
        return false;
    *value = (int64_t)number;
    return true;
}

static int store(struct cfio_settings *settings, const struct cfio_setting *setting,
                 const char *text)
{
    void *field = (char *)settings + setting->offset;
    int64_t value;

    if (setting->kind == CFIO_SETTING_TEXT) {
        if (snprintf(field, PATH_MAX, "%s", text) < PATH_MAX)
            return *text ? setting->finish(settings) : 0;
        cfio_log(CFIO_LOG_ERROR, "%s is longer than %d bytes", setting->name, PATH_MAX - 1);
        return -EINVAL;
    }
    if (!parse_value(setting, text, &value)) {
        cfio_log(CFIO_LOG_ERROR, "%s='%.200s' is not valid: it must be %s", setting->name, text,
                 setting->accepts);
        return -EINVAL;
    }
    if (setting->kind == CFIO_SETTING_FLAG)
        *(bool *)field = value;
    else if (setting->kind == CFIO_SETTING_SIZE)
        *(uint64_t *)field = (uint64_t)value;
    else
        *(int *)field = (int)value;
    return 0;
}

/* Leaves the file as it was, or absent. */
static int check_writable(const char *path)
{
    struct stat status;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd >= 0) {
        close(fd);
        unlink(path);
        return 0;
    }
    if (errno != EEXIST || stat(path, &status) != 0 || access(path, W_OK) != 0)
        return -errno;
    return S_ISDIR(status.st_mode) ? -EISDIR : 0;
}

/* The program may change directory, and the end of a long job is too late to learn of a typo. */
static int finish_report(struct cfio_settings *settings)
{
    char path[2 * PATH_MAX] = "";
    bool relative = settings->report[0] != '/';
    int error = relative && !getcwd(path, PATH_MAX) ? -errno : 0;
    size_t length = strlen(path);

    snprintf(path + length, sizeof path - length, "%s%s", length > 1 ? "/" : "", settings->report);
    if (!error)
        error = check_writable(path); /* refuses one of PATH_MAX bytes or more */
    if (error) {
        cfio_log(CFIO_LOG_ERROR, "CFIO_REPORT='%s' cannot be written: %s", settings->report,
                 strerror(-error));
        return -EINVAL;
    }
    memcpy(settings->report, path, strlen(path) + 1);
    return 0;
}

/* The text after "NAME=" in an entry of the environment, or null if it has another name. */
static const char *value_in(const char *entry, const char *name)
{
    size_t length = strlen(name);

    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

/* A blank value counts as unset, which is what `CFIO_RATIO=$RATIO` in a job script means. */
static const char *find_value(const struct cfio_setting *setting, char *const *environment)
{
    for (; *environment; environment++) {
        const char *text = value_in(*environment, setting->name);

        if (text)
            return text[strspn(text, SPACES)] ? text : setting->fallback;
    }
    return setting->fallback;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[WORD_BYTES];
    size_t b_length = strlen(b);

    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (*a != b[j - 1]);

            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

/* `typed` is in lower case, without the prefix. CFIO_BUF is nearer to CFIO_BUFFER_SIZE than to any
 * short name, so a part of a name, or a name with more around it, wins outright. */
static const char *nearest_name(const char *typed)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;

    for (const struct cfio_setting *setting = cfio_settings_table; setting->name; setting++) {
        char name[WORD_BYTES];

        copy_lower(name, setting->name + strlen(PREFIX), strlen(setting->name) - strlen(PREFIX));
        bool related = strstr(name, typed) || strstr(typed, name);
        size_t distance = edit_distance(typed, name) + (related ? 0 : WORD_BYTES);

        if (distance < least) {
            least = distance;
            nearest = setting->name;
        }
    }
    return nearest;
}

static void warn_if_unknown(const char *entry)
{
    char typed[WORD_BYTES] = "";
    size_t length = strcspn(entry, "=");

    copy_lower(typed, entry, length);
    if (strncmp(typed, "cfio_", strlen(PREFIX)) != 0)
        return;
    for (const struct cfio_setting *setting = cfio_settings_table; setting->name; setting++)
        if (value_in(entry, setting->name))
            return;
    cfio_log(CFIO_LOG_NOTE, "warning: %.*s is not a setting and is ignored; did you mean %s?",
             (int)MIN(length, 200), entry, nearest_name(typed + strlen(PREFIX)));
}

int cfio_settings_parse(struct cfio_settings *settings, char *const *environment)
{
    static char *const cleared[] = {NULL}; /* clearenv leaves environ null */

    if (!environment)
        environment = cleared;
    memset(settings, 0, sizeof *settings);
    for (const struct cfio_setting *setting = cfio_settings_table; setting->name; setting++) {
        int error = store(settings, setting, find_value(setting, environment));

        if (error)
            return error;
    }
    for (; settings->verbose > 0 && *environment; environment++)
        warn_if_unknown(*environment);
    return 0;
}
