// sources: shim/pmpi/placement.c shim/pmpi/homes.c common/log.c
#include "shim/pmpi/placement.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define MOST_RANKS 200000

static struct cfio_settings settings;
static struct cfio_rank ranks[MOST_RANKS];
static struct cfio_role roles[MOST_RANKS];
static int count;

static int reset(void **state)
{
    (void)state;
    settings = (struct cfio_settings){.ratio = 15, .servers = -1};
    return 0;
}

static int decide(void)
{
    return cfio_placement_decide(&settings, ranks, count, roles);
}

/* A letter a rank names its host, and is a capital for `cfio serve`; ':' ends an executable. */
static void describe(const char *launch)
{
    int first_ranks[32], program = 0;

    memset(first_ranks, -1, sizeof first_ranks);
    for (count = 0; *launch; launch++) {
        int *host = &first_ranks[*launch % 32];

        if (*launch == ':') {
            program++;
            continue;
        }
        if (*host < 0)
            *host = count;
        ranks[count++] = (struct cfio_rank){*host, program, *launch < 'a'};
    }
}

/* In `expected`, a server is an S, and a client is the digit of its home. */
static void check(const char *launch, const char *expected)
{
    char actual[128] = "";

    describe(launch);
    assert_true(decide() > 0);
    for (int i = 0, rank = 0; launch[i]; i++) {
        if (launch[i] == ':') {
            actual[i] = ':';
            continue;
        }
        actual[i] = (char)(roles[rank].server >= 0 ? 'S' : '0' + roles[rank].home);
        rank++;
    }
    assert_string_equal(actual, expected);
}

static void the_ratio_is_the_most_clients_a_server_has(void **state)
{
    (void)state;
    settings.ratio = 3;
    check("aa", "0S");
    check("aaaa", "000S");
    check("aaaaa", "001SS");
    check("aaaaaaaa", "000111SS");
    settings.ratio = INT_MAX;
    check("aaaa", "000S");
}

static void spread_follows_the_hosts(void **state)
{
    (void)state;
    settings.ratio = 3;
    check("aaaabbbb", "000S111S");
    check("abababab", "010101SS");
    check("aaaaaaaabbbb", "000111SS222S");
    check("aaaaaabb", "00000S1S");
    check("abbbbbbb", "100011SS");
}

static void few_servers_lie_evenly_among_many_hosts(void **state)
{
    (void)state;
    settings.servers = 2;
    check("aabbccddeeffgghh", "0000000S1111111S");
}

static void last_takes_the_end_of_the_job(void **state)
{
    (void)state;
    settings.placement = CFIO_PLACEMENT_LAST;
    settings.servers = 2;
    check("aaaabbbb", "001101SS");
    check("aaaaaabb", "000111SS");
    /* One server must not take a whole host while the others idle. */
    settings.servers = 5;
    check("aaaaaaaaaaabbbb", "0000112234SSSSS");
}

static void each_executable_has_its_own_servers(void **state)
{
    (void)state;
    settings.ratio = 2;
    check("aaaaaa:bbb", "0011SS:22S");
    check("aaa:a:aa", "00S:1:1S");
    settings.servers = 3;
    check("aaaaaa:bbb", "0011SS:22S");
    settings.servers = 1;
    check("aa:bbb", "00:00S");
}

static void volunteers_are_the_only_servers(void **state)
{
    (void)state;
    check("aaabbb:AB", "000111:SS");
    check("a:CC", "0:SS");
    settings.servers = 1;
    check("aa:A:bb", "00:S:00");
}

static void some_launches_have_no_server(void **state)
{
    (void)state;
    describe("a");
    assert_int_equal(decide(), 0);
    describe("a:a:b");
    assert_int_equal(decide(), 0);
    settings.servers = 0;
    assert_int_equal(decide(), 0);
    settings.servers = 4;
    describe("a");
    assert_int_equal(decide(), 0);
}

static void impossible_launches_are_refused(void **state)
{
    static const char *const launches[] = {"aa", "aa:a", "aaa:A", "AA:aaa"};

    (void)state;
    settings.servers = 2;
    for (size_t i = 0; i < CFIO_COUNT(launches); i++) {
        describe(launches[i]);
        assert_int_equal(decide(), -EINVAL);
    }
}

static int below(int limit)
{
    return (int)(lrand48() % limit);
}

static void describe_at_random(void)
{
    char launch[256] = "";
    int hosts = 1 + below(12), host = 0, length = 0;
    bool is_scattered = below(4) == 0, is_coupled = below(2);

    for (int left = 2 + below(100); left > 0; left--) {
        if (is_coupled && length > 0 && below(12) == 0)
            launch[length++] = ':';
        host = is_scattered ? below(hosts) : (host + (below(8) == 0)) % hosts;
        launch[length++] = (char)('a' + host);
    }
    describe(launch);
}

static void check_numbers(int servers)
{
    int next_client = 0, next_server = 0;

    for (int rank = 0; rank < count; rank++) {
        const struct cfio_role *role = &roles[rank];
        int host_clients = 0;

        assert_true((role->client < 0) != (role->server < 0));
        assert_true(role->client < 0 || role->client == next_client++);
        assert_true(role->server < 0 || role->server == next_server++);
        for (int other = 0; other < count; other++)
            host_clients += ranks[other].host == ranks[rank].host && roles[other].client >= 0;
        assert_int_equal(role->host_clients, host_clients);
    }
    assert_int_equal(next_server, servers);
}

static void check_program(int first, int end)
{
    int servers = 0, size = end - first;

    assert_true(roles[first].client >= 0);
    for (int rank = first; rank < end; rank++) {
        if (roles[rank].server < 0)
            continue;
        servers++;
        for (int later = rank; later < end; later++)
            if (settings.placement == CFIO_PLACEMENT_LAST || ranks[later].host == ranks[rank].host)
                assert_true(roles[later].server >= 0);
    }
    if (settings.servers < 0)
        assert_int_equal(servers, MIN((size + settings.ratio) / (settings.ratio + 1), size - 1));
}

static void check_homes(int servers)
{
    int hosts[128], loads[128] = {0}, local_loads[128] = {0}, latest_remote = 0;
    int most = 2 * howmany(count - servers, servers), least = count;

    for (int rank = 0; rank < count; rank++)
        if (roles[rank].server >= 0)
            hosts[roles[rank].server] = ranks[rank].host;
    for (int rank = 0; rank < count; rank++) {
        if (roles[rank].client < 0)
            continue;
        assert_in_range(roles[rank].home, 0, servers - 1);
        loads[roles[rank].home]++;
        local_loads[roles[rank].home] += hosts[roles[rank].home] == ranks[rank].host;
    }
    for (int server = 0; server < servers; server++) {
        assert_true(loads[server] <= most);
        least = MIN(least, loads[server]);
    }
    for (int rank = 0; rank < count; rank++) {
        int home = roles[rank].home;

        if (roles[rank].client < 0 || hosts[home] == ranks[rank].host)
            continue;
        /* A client leaves its host only if it must, for the emptiest servers, with its neighbours.
         */
        for (int server = 0; server < servers; server++)
            assert_true(hosts[server] != ranks[rank].host || local_loads[server] == most);
        assert_true(loads[home] <= least + 1);
        assert_true(home >= latest_remote);
        latest_remote = home;
    }
}

static void random_launches_keep_the_rules(void **state)
{
    (void)state;
    srand48(1);
    for (int round = 0; round < 3000; round++) {
        describe_at_random();
        int spare = count - 1 - ranks[count - 1].program;
        settings.ratio = 1 + below(20);
        settings.servers = below(2) ? -1 : below(spare + 1);
        settings.placement = below(2) ? CFIO_PLACEMENT_SPREAD : CFIO_PLACEMENT_LAST;

        int servers = decide();
        assert_true(settings.servers < 0 ? servers >= 0 : servers == settings.servers);
        check_numbers(servers);
        for (int first = 0, end = 1; first < count; first = end++) {
            while (end < count && ranks[end].program == ranks[first].program)
                end++;
            check_program(first, end);
        }
        if (servers > 0)
            check_homes(servers);
    }
}

static void a_large_job_gets_the_same_on_each_host(void **state)
{
    (void)state;
    count = MOST_RANKS / 128 * 128;
    for (int rank = 0; rank < count; rank++)
        ranks[rank] = (struct cfio_rank){.host = rank / 128 * 128};
    assert_int_equal(decide(), count / 16);
    for (int rank = 0; rank < count; rank++)
        assert_int_equal(roles[rank].home,
                         rank % 128 < 120 ? rank / 128 * 8 + rank % 128 / 15 : -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_ratio_is_the_most_clients_a_server_has, reset),
        cmocka_unit_test_setup(spread_follows_the_hosts, reset),
        cmocka_unit_test_setup(few_servers_lie_evenly_among_many_hosts, reset),
        cmocka_unit_test_setup(last_takes_the_end_of_the_job, reset),
        cmocka_unit_test_setup(each_executable_has_its_own_servers, reset),
        cmocka_unit_test_setup(volunteers_are_the_only_servers, reset),
        cmocka_unit_test_setup(some_launches_have_no_server, reset),
        cmocka_unit_test_setup(impossible_launches_are_refused, reset),
        cmocka_unit_test_setup(random_launches_keep_the_rules, reset),
        cmocka_unit_test_setup(a_large_job_gets_the_same_on_each_host, reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
