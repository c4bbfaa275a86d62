// sources: common/settings*.c common/log.c
#include "common/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static struct cfio_settings settings;
static char messages[2 * PATH_MAX];
static char scratch[PATH_MAX];

/* Parses an environment, and keeps what that printed in `messages`. */
#define PARSE(...) parse((const char *[]){__VA_ARGS__, NULL})

static int parse(const char **environment)
{
    int saved = dup(STDERR_FILENO);
    int capture = memfd_create("stderr", 0);

    dup2(capture, STDERR_FILENO);
    int result = cfio_settings_parse(&settings, (char *const *)environment);

    dup2(saved, STDERR_FILENO);
    memset(messages, 0, sizeof messages);
    assert_true(pread(capture, messages, sizeof messages - 1, 0) >= 0);
    close(capture);
    close(saved);
    return result;
}

static void assert_accepted(const char *entry)
{
    if (PARSE(entry) != 0 || *messages)
        fail_msg("%s: %s", entry, messages);
}

static void assert_refused(const char *entry)
{
    char name[64];

    snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, "="), entry);
    if (PARSE(entry) != -EINVAL)
        fail_msg("%s was accepted", entry);
    assert_non_null(strstr(messages, name));
    assert_string_equal(strchr(messages, '\n'), "\n");
}

/* `before`, the scratch directory and `after`, valid until the next call. */
static const char *around_scratch(const char *before, const char *after)
{
    static char text[2 * PATH_MAX];

    snprintf(text, sizeof text, "%s%s%s", before, scratch, after);
    return text;
}

static void defaults(void **state)
{
    (void)state;
    assert_int_equal(PARSE("HOME=/", "CFIOSHIM_ROOT=/opt", "CFIO_RATIO= ", "CFIO_REPORT="), 0);
    assert_string_equal(messages, "");
    assert_int_equal(settings.ratio, 15);
    assert_int_equal(settings.servers, -1);
    assert_int_equal(settings.buffer_bytes, 0);
    assert_int_equal(settings.transport, CFIO_TRANSPORT_AUTO);
    assert_int_equal(settings.placement, CFIO_PLACEMENT_SPREAD);
    assert_false(settings.preconnect);
    assert_int_equal(settings.wait, CFIO_WAIT_DURABLE);
    assert_int_equal(settings.verbose, 1);
    assert_string_equal(settings.report, "");
    assert_false(cfio_settings_excludes(&settings, "anything"));
    assert_int_equal(parse(NULL), 0);
}

static void values_as_people_type_them(void **state)
{
    (void)state;
    assert_int_equal(PARSE("CFIO_RATIO= 07\n", "CFIO_SERVERS=2", "CFIO_TRANSPORT=TCP ",
                           "CFIO_PLACEMENT=Last", "CFIO_PRECONNECT=Yes", "CFIO_WAIT=\tnone",
                           "CFIO_VERBOSE=off", "CFIO_SERVERS=9"),
                     0);
    assert_int_equal(settings.ratio, 7);
    assert_int_equal(settings.servers, 2);
    assert_int_equal(settings.transport, CFIO_TRANSPORT_TCP);
    assert_int_equal(settings.placement, CFIO_PLACEMENT_LAST);
    assert_true(settings.preconnect);
    assert_int_equal(settings.wait, CFIO_WAIT_NONE);
    assert_int_equal(settings.verbose, 0);
    assert_accepted("CFIO_SERVERS=OFF");
    assert_int_equal(settings.servers, 0);
}

static void sizes(void **state)
{
    static const struct {
        const char *entry;
        uint64_t bytes;
    } cases[] = {
        {"CFIO_BUFFER_SIZE=512M", 512 * CFIO_MIB},   {"CFIO_BUFFER_SIZE=2GiB", 2 * CFIO_GIB},
        {"CFIO_BUFFER_SIZE= 2gb ", 2 * CFIO_GIB},    {"CFIO_BUFFER_SIZE=1.5 G", 1536 * CFIO_MIB},
        {"CFIO_BUFFER_SIZE=.5Gi", 512 * CFIO_MIB},   {"CFIO_BUFFER_SIZE=256k", 256 * CFIO_KIB},
        {"CFIO_BUFFER_SIZE=1048577", CFIO_MIB + 1},  {"CFIO_BUFFER_SIZE=300000 B", 300000},
        {"CFIO_BUFFER_SIZE=16TB", 16384 * CFIO_GIB}, {"CFIO_BUFFER_SIZE=Shared", 0},
    };

    (void)state;
    for (size_t i = 0; i < CFIO_COUNT(cases); i++) {
        assert_accepted(cases[i].entry);
        assert_int_equal(settings.buffer_bytes, cases[i].bytes);
    }
}

static void bad_values_get_one_message_with_the_name(void **state)
{
    static const char *const cases[] = {
        "CFIO_RATIO=0",         "CFIO_RATIO=-3",          "CFIO_RATIO=3.5",
        "CFIO_RATIO=3:1",       "CFIO_RATIO=4294967299",  "CFIO_RATIO=99999999999999999999999",
        "CFIO_RATIO=1\n2",      "CFIO_SERVERS=-1",        "CFIO_SERVERS=two",
        "CFIO_BUFFER_SIZE=512", "CFIO_BUFFER_SIZE=0",     "CFIO_BUFFER_SIZE=M",
        "CFIO_BUFFER_SIZE=-1G", "CFIO_BUFFER_SIZE=2GG",   "CFIO_BUFFER_SIZE=1,5G",
        "CFIO_BUFFER_SIZE=nan", "CFIO_BUFFER_SIZE=1e9",   "CFIO_BUFFER_SIZE=16777217T",
        "CFIO_TRANSPORT=1",     "CFIO_TRANSPORT=shm tcp", "CFIO_PLACEMENT=%s%n",
        "CFIO_PRECONNECT=2",    "CFIO_PRECONNECT=on yes", "CFIO_WAIT=al",
        "CFIO_VERBOSE=3",
    };
    char overlong[2 * PATH_MAX];

    (void)state;
    for (size_t i = 0; i < CFIO_COUNT(cases); i++)
        assert_refused(cases[i]);
    snprintf(overlong, sizeof overlong, "CFIO_RATIO=%0*d", PATH_MAX, 1);
    assert_refused(overlong);
    snprintf(overlong, sizeof overlong, "CFIO_EXCLUDE=%0*d", PATH_MAX, 1);
    assert_refused(overlong);
}

static void unknown_names_get_the_nearest(void **state)
{
    static const char *const cases[][2] = {
        {"CFIO_RATOI=3", "mean CFIO_RATIO?"},          {"CFIO_SERVER=1", "mean CFIO_SERVERS?"},
        {"CFIO_NUM_SERVERS=1", "mean CFIO_SERVERS?"},  {"CFIO_BUF=1G", "mean CFIO_BUFFER_SIZE?"},
        {"CFIO_BUFSIZE=1G", "mean CFIO_BUFFER_SIZE?"}, {"cfio_verbose=2", "mean CFIO_VERBOSE?"},
        {"CFIO_=", "CFIO_ is not a setting"},
    };

    (void)state;
    for (size_t i = 0; i < CFIO_COUNT(cases); i++) {
        assert_int_equal(PARSE(cases[i][0]), 0);
        if (!strstr(messages, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], messages);
    }
    assert_int_equal(PARSE("CFIO_RATOI=3", "CFIO_VERBOSE=0"), 0);
    assert_string_equal(messages, "");
}

static void report_is_absolute_and_writable(void **state)
{
    struct stat status;

    (void)state;
    assert_accepted("CFIO_REPORT=my run.json");
    assert_string_equal(settings.report, around_scratch("", "/my run.json"));
    assert_int_equal(access("my run.json", F_OK), -1);
    assert_accepted("CFIO_REPORT=/dev/null");
    assert_string_equal(settings.report, "/dev/null");

    int fd = creat("old.json", 0600);

    assert_int_equal(write(fd, "{}", 2), 2);
    close(fd);
    assert_accepted("CFIO_REPORT=old.json");
    assert_int_equal(stat("old.json", &status), 0);
    assert_int_equal(status.st_size, 2);
    assert_refused("CFIO_REPORT=old.json/run.json");
    unlink("old.json");
    assert_refused("CFIO_REPORT=missing/run.json");
    assert_refused("CFIO_REPORT=out");
}

static void globs(void **state)
{
    static const struct {
        const char *globs, *path;
        bool excluded;
    } cases[] = {
        {"*.log", "a.log", true},
        {"*.log", "/dev/a.log", true},
        {"*.log", "a.log.nc", false},
        {"rst_?.nc", "out/deep/rst_1.nc", true},
        {"out", "out/deep/a.nc", true},
        {"out/", "./out//a.nc", true},
        {"out", "output.nc", false},
        {"out", "out/../a.nc", false},
        {"out", "link/a.nc", true},
        {"link/*.nc", "out/a.nc", true},
        {"./out/*.nc", "a.nc", false},
        {"out/deep/../*.nc", "out/a.nc", true},
        {"*/deep/*", "link/deep/a", true},
        {"*/deep/", "out/deep/a", true},
        {"later/*.nc", "later/a.nc", true},
        {"later", "later/a.nc", true},
        {"/dev", "/dev/null", true},
        {"/", "a.nc", true},
        {".", "out/a.nc", true},
        {".", "/dev/null", false},
        {"a.nc:b.nc, c.nc ,", "c.nc", true},
        {"a\\,b.nc", "a,b.nc", true},
        {"a\\,b.nc", "b.nc", false},
        {":,", "a.nc", false},
        /* The directories above the job's are not its to match by name. */
        {"*settings*", "a.nc", false},
    };
    char entry[3 * PATH_MAX];

    (void)state;
    for (size_t i = 0; i < CFIO_COUNT(cases); i++) {
        snprintf(entry, sizeof entry, "CFIO_EXCLUDE=%s", cases[i].globs);
        assert_accepted(entry);
        assert_int_equal(mkdir("later", 0700), 0);
        const char *path = cases[i].path;
        const char *absolute = *path == '/' ? path : around_scratch("", "/");

        snprintf(entry, sizeof entry, "%s%s", absolute, *path == '/' ? "" : path);
        if (cfio_settings_excludes(&settings, path) != cases[i].excluded ||
            cfio_settings_excludes(&settings, entry) != cases[i].excluded)
            fail_msg("%s against %s", cases[i].globs, path);
        assert_int_equal(rmdir("later"), 0);
    }
}

static void globs_stay_where_the_job_started(void **state)
{
    (void)state;
    assert_accepted("CFIO_EXCLUDE=out/*.nc");
    assert_int_equal(chdir("out"), 0);
    assert_true(cfio_settings_excludes(&settings, "a.nc"));
    assert_false(cfio_settings_excludes(&settings, "../a.nc"));
    errno = EDOM;
    assert_false(cfio_settings_excludes(&settings, "/missing/a.nc"));
    assert_int_equal(errno, EDOM);
    assert_int_equal(chdir(".."), 0);
}

static void too_many_globs(void **state)
{
    char entry[PATH_MAX] = "CFIO_EXCLUDE=";

    (void)state;
    for (size_t i = strlen(entry); i < sizeof entry - 1; i++)
        entry[i] = i % 2 ? 'a' : ':';
    assert_refused(entry);
}

/* The directory's own name holds wildcards, which must not act as such. */
static int make_scratch(void **state)
{
    char name[] = "/tmp/settings[1]*XXXXXX";

    (void)state;
    return !mkdtemp(name) || chdir(name) || !getcwd(scratch, sizeof scratch) ||
           mkdir("out", 0700) || mkdir("out/deep", 0700) || symlink("out", "link");
}

static int remove_scratch(void **state)
{
    (void)state;
    return unlink("link") || rmdir("out/deep") || rmdir("out") || rmdir(scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(values_as_people_type_them),
        cmocka_unit_test(sizes),
        cmocka_unit_test(bad_values_get_one_message_with_the_name),
        cmocka_unit_test(unknown_names_get_the_nearest),
        cmocka_unit_test(report_is_absolute_and_writable),
        cmocka_unit_test(globs),
        cmocka_unit_test(globs_stay_where_the_job_started),
        cmocka_unit_test(too_many_globs),
    };

    return cmocka_run_group_tests(tests, make_scratch, remove_scratch);
}
