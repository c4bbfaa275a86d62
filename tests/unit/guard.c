/* Each libc wrapper against a ledger that only writes down what it is asked. */
// sources: shim/guard/*.c common/io_watch.c common/path.c common/real.c common/log.c
// sources: common/thread.c
#include "shim/guard/guard.h"
#include "common/settings.h"
#include "shim/client.h"
#include "shim/ledger.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utime.h>

#include <cmocka.h>

/* Declared by libc only for other build flags, or by older versions. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __open_2(const char *path, int flags);
int __openat64_2(int at, const char *path, int flags);
int __xstat(int version, const char *path, struct stat *status);
int __lxstat64(int version, const char *path, struct stat *status);
int __fxstatat(int version, int at, const char *path, struct stat *status, int flags);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/*
 * One letter for each question, shared with children: await a File, Hold, Release, await Commits,
 * await All; and land for an ending that is Maybe, of the Process or of the Job.
 */
static char *asked;
static void (*on_wait)(void);
static bool is_known;
static int reported_waits;
static char directory[] = "/tmp/guard-test-XXXXXX";

_Atomic enum cfio_client_state cfio_client_state;
struct cfio_settings cfio_settings;

static void note(char letter)
{
    asked[strlen(asked)] = letter;
    errno = EDOM;
}

static bool wait_for(char letter)
{
    note(letter);
    if (on_wait)
        on_wait();
    return on_wait;
}

uint64_t cfio_ledger_mark(void)
{
    return 0;
}

bool cfio_ledger_is_idle(void)
{
    return false;
}

bool cfio_ledger_may_know(uint64_t inode)
{
    (void)inode;
    return is_known;
}

bool cfio_ledger_await_file(uint64_t inode, uint64_t mark)
{
    (void)inode, (void)mark;
    return wait_for('F');
}

void cfio_ledger_hold(uint64_t inode)
{
    note(inode ? 'H' : '?');
}

void cfio_ledger_release(uint64_t inode)
{
    note(inode ? 'R' : '?');
}

void cfio_ledger_await_commits(void)
{
    wait_for('C');
}

void cfio_ledger_await_all(void)
{
    wait_for('A');
}

void cfio_client_land(enum cfio_ending ending)
{
    note("MPJ"[ending]);
}

bool cfio_settings_excludes(const struct cfio_settings *settings, const char *path)
{
    (void)settings;
    return strstr(path, "excluded");
}

struct cfio_file_stats *cfio_stats_file(const char *path)
{
    (void)path;
    return NULL;
}

int64_t cfio_stats_span(struct cfio_file_stats *file, enum cfio_span kind, int64_t begin_ns)
{
    (void)file, (void)kind, (void)begin_ns;
    return ++reported_waits;
}

#define ASKS(letters, success)                                                                     \
    do {                                                                                           \
        memset(asked, 0, 256);                                                                     \
        assert_true(success);                                                                      \
        assert_string_equal(asked, letters);                                                       \
    } while (0)

static bool opened(int fd)
{
    return fd >= 0 && close(fd) == 0;
}

static bool streamed(FILE *stream)
{
    return stream && fclose(stream) == 0;
}

static int start(void **state)
{
    (void)state;
    asked = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (!mkdtemp(directory) || chdir(directory) != 0 || !opened(creat("file", 0644)) || *asked)
        return -1;
    cfio_client_state = CFIO_CLIENT_ON;
    cfio_guard_start();
    return 0;
}

static int stop(void **state)
{
    char *const words[] = {"rm", "-r", directory, NULL};
    pid_t child;

    (void)state;
    return posix_spawnp(&child, "rm", NULL, NULL, words, environ) || wait(NULL) != child;
}

static void reading_waits_for_that_file(void **state)
{
    struct statx extended;
    struct stat status;

    (void)state;
    ASKS("FHR", opened(open("file", O_RDONLY)));
    ASKS("FHR", opened(open64("file", O_RDONLY)));
    ASKS("FHR", opened(openat(AT_FDCWD, "file", O_RDONLY)));
    ASKS("FHR", opened(__open_2("file", O_RDONLY)));
    ASKS("FHR", opened(__openat64_2(AT_FDCWD, "file", O_RDONLY)));
    ASKS("FHR", opened(open("file", O_RDWR | O_CREAT, 0644)));
    ASKS("FHR", streamed(fopen("file", "re")));
    ASKS("FHFHRR", streamed(freopen("file", "r", fopen64("file", "r"))));
    ASKS("F", stat("file", &status) == 0);
    ASKS("F", lstat("file", &status) == 0);
    ASKS("F", fstatat64(AT_FDCWD, "file", (struct stat64 *)&status, 0) == 0);
    ASKS("F", statx(AT_FDCWD, "file", 0, STATX_SIZE, &extended) == 0);
    ASKS("F", __xstat(0, "file", &status) == 0);
    ASKS("F", __lxstat64(0, "file", &status) == 0);
    ASKS("F", __fxstatat(0, AT_FDCWD, "file", &status, 0) == 0);
}

static void grow_file(void)
{
    assert_int_equal(truncate("file", 99), 0);
}

static void stat_answers_as_of_after_the_wait(void **state)
{
    struct stat status;

    (void)state;
    on_wait = grow_file;
    ASKS("F", stat("file", &status) == 0);
    on_wait = NULL;
    assert_int_equal(status.st_size, 99);
}

static void changing_waits_for_commits(void **state)
{
    char name[] = "temporary-XXXXXX";

    (void)state;
    ASKS("CFHR", opened(open("a", O_RDWR | O_CREAT, 0644)));
    ASKS("CFHR", opened(mkstemp(name)));
    ASKS("FCFHR", opened(creat("a", 0644)));
    ASKS("FCFHR", opened(open("a", O_RDWR | O_TRUNC)));
    ASKS("FCFHR", opened(open("a", O_WRONLY | O_APPEND)));
    ASKS("FCFHR", streamed(fopen("a", "rb+")));
    ASKS("FCFHR", streamed(fopen("a", "a")));
    ASKS("FC", truncate("a", 0) == 0);
    ASKS("FC", chmod("a", 0600) == 0);
    ASKS("FC", chown("a", geteuid(), getegid()) == 0);
    ASKS("FC", utime("a", NULL) == 0);
    ASKS("FC", utimensat(AT_FDCWD, "a", NULL, 0) == 0);
    ASKS("FC", link("a", "b") == 0);
    ASKS("FFC", rename(name, "b") == 0);
    ASKS("FC", renameat2(AT_FDCWD, "b", AT_FDCWD, "c", 0) == 0);
    ASKS("C", symlink("a", "b") == 0);
    ASKS("FC", linkat(AT_FDCWD, "b", AT_FDCWD, "d", AT_SYMLINK_FOLLOW) == 0);
    ASKS("C", unlink("b") == 0);
    ASKS("FC", unlinkat(AT_FDCWD, "c", 0) == 0);
    ASKS("FC", remove("d") == 0);
    ASKS("", mkdir("b", 0755) == 0);
    ASKS("AC", rename("b", "c") == 0);
    ASKS("C", rmdir("c") == 0);
}

static void some_paths_are_not_ordered(void **state)
{
    struct stat status;

    (void)state;
    ASKS("", streamed(fopen("/dev/null", "w")));
    ASKS("", stat(".", &status) == 0);
    ASKS("", mkfifo("pipe", 0644) == 0 && opened(open("pipe", O_RDWR)) && unlink("pipe") == 0);
    ASKS("", unlink("missing") != 0 && rename("missing", "other") != 0);
    ASKS("", mkdir("excluded", 0755) == 0);
    int below = open("excluded", O_RDONLY);

    ASKS("FHR", opened(openat(below, "a", O_WRONLY | O_CREAT, 0644)));
    ASKS("F", renameat(below, "a", below, "b") == 0);
    ASKS("FC", renameat(below, "b", AT_FDCWD, "out") == 0);
    cfio_thread_inside++;
    ASKS("", opened(creat("out", 0644)) && unlink("out") == 0);
    cfio_thread_inside--;
    close(below);
}

#define FIRST_WRITE_WAITS(success)                                                                 \
    do {                                                                                           \
        int fd = open("file", O_RDWR);                                                             \
        ASKS("FC", success);                                                                       \
        ASKS("", success);                                                                         \
        ASKS("R", close(fd) == 0);                                                                 \
    } while (0)

static void a_descriptor_waits_at_its_first_write(void **state)
{
    struct iovec part = {"x", 1};
    int input = open("/proc/self/exe", O_RDONLY);

    (void)state;
    FIRST_WRITE_WAITS(write(fd, "x", 1) == 1);
    FIRST_WRITE_WAITS(pwrite64(fd, "x", 1, 0) == 1);
    FIRST_WRITE_WAITS(writev(fd, &part, 1) == 1);
    FIRST_WRITE_WAITS(pwritev2(fd, &part, 1, 0, 0) == 1);
    FIRST_WRITE_WAITS(sendfile(fd, input, NULL, 1) == 1);
    FIRST_WRITE_WAITS(posix_fallocate(fd, 0, 1) == 0);
    close(input);
    ASKS("FHFCR", streamed(fdopen(open("file", O_RDWR), "w")));
    int fd = open("file", O_RDWR);

    ASKS("FCFC", ftruncate(fd, 1) == 0 && ftruncate(fd, 0) == 0);
    close(fd);
}

static void each_duplicate_holds(void **state)
{
    int fd = open("file", O_RDONLY), other = open("/dev/null", O_RDONLY);

    (void)state;
    ASKS("HR", opened(dup(fd)));
    ASKS("HR", opened(fcntl(fd, F_DUPFD_CLOEXEC, 0)));
    ASKS("", dup2(fd, fd) == fd && dup2(-1, fd) < 0);
    ASKS("R", dup3(other, fd, 0) == fd);
    ASKS("", opened(fd) && opened(other));
    fd = open("file", O_RDONLY);
    ASKS("FHRR", close_range((unsigned)fd, (unsigned)fd, 0) == 0 && opened(open("file", O_RDONLY)));
}

static void errno_is_the_real_calls(void **state)
{
    const char *volatile bad = (const char *)8;

    (void)state;
    errno = EBUSY;
    assert_true(opened(creat("file", 0644)) && truncate("file", 0) == 0);
    assert_int_equal(errno, EBUSY);
    assert_true(open("file", O_WRONLY | O_CREAT | O_EXCL, 0644) < 0);
    assert_int_equal(errno, EEXIST);
    assert_true(close(-1) < 0 && write(1 << 30, "", 0) < 0);
    assert_int_equal(errno, EBADF);
    assert_true(rmdir(bad) < 0);
    assert_int_equal(errno, EFAULT);
}

static void remove_marker(void)
{
    assert_int_equal(unlink("list/.a.cfio-pending"), 0);
}

static int count_entries(void)
{
    DIR *list = opendir("list");
    int count = 0;

    while (list && readdir(list))
        count++;
    return list && closedir(list) == 0 ? count : -1;
}

static void a_listing_shows_only_markers_that_stay(void **state)
{
    (void)state;
    assert_true(mkdir("list", 0755) == 0 && opened(creat("list/.a.cfio-pending", 0644)));
    ASKS("C", count_entries() == 3);
    on_wait = remove_marker;
    ASKS("C", count_entries() == 2);
    on_wait = NULL;
}

static int status_of(pid_t child)
{
    int status = -1;

    waitpid(child, &status, 0);
    return status;
}

/* What Python's subprocess does between vfork and exec. */
static pid_t vfork_and_meddle(int fd)
{
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): under test
    pid_t child = vfork();

    if (child == 0) {
        signal(SIGTERM, SIG_DFL);
        close(fd);
        execle("/bin/sh", "sh", "-c", "exit $CODE", NULL, (char *[]){"CODE=3", NULL});
        _exit(1);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    return child;
}

static int close_descriptor(void *fd)
{
    return close(*(int *)fd);
}

static void do_nothing(int number)
{
    (void)number;
}

static void a_child_waits_for_all_and_leaves_its_parent_alone(void **state)
{
    static _Alignas(16) char stack[1 << 16];
    int fd = open("file", O_RDONLY);

    (void)state;
    /* No wrapper and no fork handler sees this one. */
    ASKS("", status_of((pid_t)(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)
                                   ?: syscall(SYS_exit, close(fd)))) == 0);
    ASKS("A", status_of(clone(close_descriptor, stack + sizeof stack,
                              CLONE_VM | CLONE_VFORK | SIGCHLD, &fd)) == 0);
    ASKS("A", system("true") == 0);             // NOLINT(cert-env33-c): under test
    ASKS("A", pclose(popen("true", "r")) == 0); // NOLINT(cert-env33-c): under test
    ASKS("A", execl("missing", "missing", NULL) < 0 && errno == ENOENT);
    signal(SIGTERM, do_nothing);
    ASKS("A", status_of(vfork_and_meddle(fd)) == 3 << 8);
    assert_ptr_equal(signal(SIGTERM, SIG_DFL), do_nothing);
    ASKS("R", close(fd) == 0);
}

static void the_program_sees_its_own_signal_actions(void **state)
{
    struct sigaction action = {.sa_handler = do_nothing, .sa_flags = SA_RESTART}, seen;
    const int flags = (int)(SA_RESTART | SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);

    (void)state;
    sigaddset(&action.sa_mask, SIGUSR2);
    assert_int_equal(sigaction(SIGHUP, &action, NULL), 0);
    assert_int_equal(sigaction(SIGHUP, NULL, &seen), 0);
    assert_ptr_equal(seen.sa_handler, do_nothing);
    assert_int_equal(seen.sa_flags & flags, SA_RESTART);
    assert_true(sigismember(&seen.sa_mask, SIGUSR2));
    ASKS("M", raise(SIGHUP) == 0);
    assert_ptr_equal(signal(SIGHUP, SIG_IGN), do_nothing);
    ASKS("", raise(SIGHUP) == 0);
    assert_ptr_equal(signal(SIGHUP, SIG_DFL), SIG_IGN);
    assert_ptr_equal(sysv_signal(SIGHUP, do_nothing), SIG_DFL);
    ASKS("M", raise(SIGHUP) == 0);
    assert_ptr_equal(signal(SIGHUP, SIG_DFL), SIG_DFL);
    signal(SIGALRM, do_nothing);
    ASKS("", raise(SIGALRM) == 0);
    assert_true(signal(SIGKILL, do_nothing) == SIG_ERR && sigaction(NSIG, &action, NULL) < 0);
}

/* Forks a child that counts as the client, or not, and returns how `end` ended it. */
static int ended_by(void (*end)(int), int argument, bool is_client)
{
    fflush(NULL);
    pid_t child = fork();

    if (child == 0) {
        if (is_client)
            cfio_guard_start();
        memset(asked, 0, 256);
        end(argument);
        _exit(99);
    }
    int status = status_of(child);

    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

static void raise_by_default(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void abort_past_handler(int number)
{
    signal(number, do_nothing);
    abort();
}

static void take_a_while(void)
{
    usleep(1000);
}

static void only_a_question_to_the_ledger_is_reported(void **state)
{
    (void)state;
    on_wait = take_a_while;
    reported_waits = 0;
    assert_true(opened(creat("excluded.own", 0644)) &&
                rename("excluded.own", "excluded.own.2") == 0);
    assert_true(unlink("excluded.own.2") == 0 && opened(open("file", O_RDONLY)));
    assert_int_equal(reported_waits, 0);
    is_known = true;
    assert_true(opened(open("file", O_RDONLY)));
    assert_int_equal(reported_waits, 1);
    on_wait = NULL;
}

static void note_handler(void)
{
    note('x');
}

static void exit_with_handler(int status)
{
    atexit(note_handler);
    exit(status);
}

static void each_ending_lands_and_keeps_its_status(void **state)
{
    (void)state;
    ASKS("P", ended_by(_exit, 4, true) == 4);
    ASKS("P", ended_by(_Exit, 4, true) == 4);
    ASKS("J", ended_by(raise_by_default, SIGTERM, true) == -SIGTERM);
    ASKS("J", ended_by(raise_by_default, SIGRTMIN, true) == -SIGRTMIN);
    ASKS("MJ", ended_by(abort_past_handler, SIGABRT, true) == -SIGABRT);
    ASKS("xP", ended_by(exit_with_handler, 4, true) == 4);
    ASKS("", ended_by(_exit, 4, false) == 4);
    ASKS("", ended_by(raise_by_default, SIGTERM, false) == -SIGTERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_waits_for_that_file),
        cmocka_unit_test(stat_answers_as_of_after_the_wait),
        cmocka_unit_test(changing_waits_for_commits),
        cmocka_unit_test(some_paths_are_not_ordered),
        cmocka_unit_test(a_descriptor_waits_at_its_first_write),
        cmocka_unit_test(each_duplicate_holds),
        cmocka_unit_test(only_a_question_to_the_ledger_is_reported),
        cmocka_unit_test(errno_is_the_real_calls),
        cmocka_unit_test(a_listing_shows_only_markers_that_stay),
        cmocka_unit_test(a_child_waits_for_all_and_leaves_its_parent_alone),
        cmocka_unit_test(the_program_sees_its_own_signal_actions),
        cmocka_unit_test(each_ending_lands_and_keeps_its_status),
    };

    return cmocka_run_group_tests(tests, start, stop);
}
