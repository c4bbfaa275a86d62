/* contract shm|tcp|verbs [CASE...] runs the named cases, or all that apply. */
#include "tests/links/harness.h"

#include "common/log.h"
#include "common/stats.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT_S 120

struct shared *shared;
struct cfio_hub *hub;
struct cfio_link_config config = {.hosts = 1};

static uint64_t counted[CFIO_COUNTER_KINDS];

/* Stands in for the report, so that connect_link can check which back end was taken. */
void cfio_stats_count(enum cfio_counter counter, uint64_t amount)
{
    counted[counter] += amount;
}

void fail(const char *file, int line, const char *what, long value)
{
    (void)fprintf(stderr, "%s:%d: rank %d: not %s (%ld)\n", file, line, config.rank, what, value);
    _exit(EXIT_FAILURE);
}

void expect(const char *file, int line, const char *what, long value, long expected)
{
    if (value != expected)
        fail(file, line, what, value);
}

static void await_count(_Atomic int *count, int least)
{
    while (*count < least)
        usleep(200);
}

void await_step(int step)
{
    await_count(&shared->step, step);
}

void die(void)
{
    shared->deaths++;
    (void)raise(SIGKILL);
    abort();
}

bool is_shm(void)
{
    return config.transport == CFIO_TRANSPORT_SHM;
}

struct cfio_link *connect_link(bool staging)
{
    static const enum cfio_counter counters[] = {
        [CFIO_TRANSPORT_SHM] = CFIO_COUNTER_LINKS_SHM,
        [CFIO_TRANSPORT_VERBS] = CFIO_COUNTER_LINKS_VERBS,
        [CFIO_TRANSPORT_TCP] = CFIO_COUNTER_LINKS_TCP,
    };
    uint64_t before = counted[counters[config.transport]];
    struct cfio_link *link = NULL;

    EXPECT(cfio_link_connect(&shared->address, staging, &link), 0);
    EXPECT(counted[counters[config.transport]], before + 1);
    return link;
}

struct cfio_hub_event next_event(void)
{
    struct cfio_hub_event event;

    EXPECT(cfio_hub_next(hub, &event, -1), 0);
    CHECK((uintptr_t)event.message % 8 == 0);
    return event;
}

void expect_departure(void)
{
    struct cfio_hub_event event = next_event();

    CHECK(!event.message);
    cfio_peer_free(event.peer);
}

void echo(int clients)
{
    struct cfio_hub_event event;

    while (shared->returned < clients) {
        int error = cfio_hub_next(hub, &event, 20);

        if (error)
            EXPECT(error, -EAGAIN);
        else if (event.message)
            EXPECT(cfio_peer_send(event.peer, event.message, event.bytes), 0);
        else
            cfio_peer_free(event.peer);
    }
}

void check_echo(struct cfio_link *link, size_t bytes, uint64_t seed)
{
    char message[CFIO_LINK_MESSAGE_MAX];

    fill(message, bytes, seed, 0);
    EXPECT(cfio_link_send(link, message, bytes), 0);
    memset(message, 0, bytes);
    EXPECT(cfio_link_receive(link, message, -1), bytes);
    CHECK(is_filled(message, bytes, seed, 0));
}

uint64_t scramble(uint64_t value)
{
    value = (value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 24;
}

static unsigned char byte_at(uint64_t seed, uint64_t at)
{
    return (unsigned char)scramble(seed << 40 | at);
}

void fill(void *memory, size_t bytes, uint64_t seed, uint64_t at)
{
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)memory)[i] = byte_at(seed, at + i);
}

bool is_filled(const void *memory, size_t bytes, uint64_t seed, uint64_t at)
{
    for (size_t i = 0; i < bytes; i++)
        if (((const unsigned char *)memory)[i] != byte_at(seed, at + i))
            return false;
    return true;
}

static size_t length_of(int number)
{
    return 8 + scramble((uint64_t)number) % (number % 4 == 3 ? CFIO_LINK_MESSAGE_MAX - 7 : 100);
}

size_t make_numbered(void *message, int number)
{
    fill(message, length_of(number), (uint64_t)number, 0);
    return length_of(number);
}

void check_numbered(const void *message, long bytes, int number)
{
    EXPECT(bytes, length_of(number));
    CHECK(is_filled(message, length_of(number), (uint64_t)number, 0));
}

static int count_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    int count = 0;

    CHECK(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

/* Rank 0 is the hub. */
static _Noreturn void play(const struct test_case *test, int rank)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(TIMEOUT_S);
    config.rank = rank;
    cfio_log_configure(rank, CFIO_LOG_NOTE);
    EXPECT(cfio_link_setup(&config), 0);
    if (rank) {
        shared->client_pids[rank - 1] = getpid();
        await_count(&shared->hub_is_open, 1);
        test->visit(rank - 1);
        shared->returned++;
    } else {
        int descriptors = count_descriptors();

        EXPECT(cfio_hub_open(&hub, &shared->address), 0);
        shared->hub_is_open = 1;
        if (test->serve)
            test->serve();
        else
            echo(test->clients);
        cfio_hub_close(hub);
        EXPECT(count_descriptors(), descriptors);
    }
    exit(EXIT_SUCCESS);
}

static bool run(const struct test_case *test)
{
    pid_t pids[CLIENTS_MAX + 1];
    int status, killed = 0;
    bool passed = true;

    memset(shared, 0, sizeof *shared);
    for (int rank = 0; rank <= test->clients; rank++) {
        CHECK((pids[rank] = fork()) >= 0);
        if (!pids[rank])
            play(test, rank);
    }
    for (pid_t ended; (ended = wait(&status)) > 0;) {
        killed += status == SIGKILL;
        passed = passed && (status == 0 || status == SIGKILL);
        for (int rank = 0; rank <= test->clients; rank++) {
            if (pids[rank] == ended)
                pids[rank] = 0;
            if (!passed && pids[rank])
                kill(pids[rank], SIGKILL);
        }
    }
    return passed && killed == shared->deaths;
}

static bool is_chosen(const struct test_case *test, int argc, char **argv)
{
    for (int i = 2; i < argc; i++)
        if (!strcmp(argv[i], test->name))
            return true;
    return argc == 2 && (!test->only || strstr(test->only, argv[1]));
}

int main(int argc, char **argv)
{
    static const char *const transports[] = {[CFIO_TRANSPORT_SHM] = "shm",
                                             [CFIO_TRANSPORT_VERBS] = "verbs",
                                             [CFIO_TRANSPORT_TCP] = "tcp"};
    const struct test_case *groups[] = {message_cases, fetch_cases, death_cases, stranger_cases};
    int ran = 0, failed = 0;

    for (enum cfio_transport t = CFIO_TRANSPORT_SHM; t <= CFIO_TRANSPORT_TCP; t++)
        if (argc > 1 && !strcmp(argv[1], transports[t]))
            config.transport = t;
    CHECK(config.transport != CFIO_TRANSPORT_AUTO);
    CHECK(getentropy(config.secret, sizeof config.secret) == 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);
    for (size_t i = 0; i < CFIO_COUNT(groups); i++) {
        for (const struct test_case *test = groups[i]; test->name; test++) {
            if (!is_chosen(test, argc, argv))
                continue;
            bool passed = run(test);
            ran++;
            failed += !passed;
            dprintf(STDOUT_FILENO, "%s %s %s\n", passed ? "passed" : "FAILED", argv[1], test->name);
        }
    }
    return failed || !ran || (argc > 2 && ran != argc - 2);
}
