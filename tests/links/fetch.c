/* The staging region, and fetches from it. */
#include "tests/links/harness.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define BLOCK_BYTES (256 * CFIO_KIB)
#define BLOCKS      (64 * CFIO_GIB / BLOCK_BYTES)
#define WARM        4
#define HOLDERS     3
#define FETCHERS    3
#define FETCHES     150 /* in one call, which is more than any back end overlaps */

struct offer {
    uint64_t seed;
    struct cfio_ref refs[WARM];
};

struct holder {
    struct cfio_peer *peer;
    struct offer offer;
};

static struct holder holders[HOLDERS];
static unsigned char *region;
static char message[CFIO_LINK_MESSAGE_MAX];

static struct cfio_link *connect_with_region(void)
{
    EXPECT(cfio_region_create(BLOCK_BYTES, BLOCKS, (void **)&region), 0);
    return connect_link(true);
}

/* The blocks are spread from the first to the last. */
static struct offer offer(struct cfio_link *link, uint64_t seed)
{
    struct offer offer = {.seed = seed};

    for (size_t i = 0; i < WARM; i++) {
        size_t block = (BLOCKS - 1) * i / (WARM - 1), at = block * BLOCK_BYTES;

        EXPECT(cfio_region_warm(block), 0);
        fill(region + at, BLOCK_BYTES, seed, at);
        offer.refs[i] = cfio_region_ref(at, BLOCK_BYTES);
    }
    EXPECT(cfio_link_send(link, &offer, sizeof offer), 0);
    return offer;
}

static struct holder next_offer(void)
{
    struct cfio_hub_event event = next_event();

    EXPECT(event.bytes, sizeof(struct offer));
    return (struct holder){event.peer, *(const struct offer *)event.message};
}

static int fetch_one(const struct holder *holder, struct cfio_ref ref)
{
    static char spare[BLOCK_BYTES];
    struct cfio_fetch fetch = {holder->peer, ref, spare, NULL};
    int error = cfio_hub_fetch(hub, &fetch, 1);

    CHECK(error || is_filled(fetch.data, ref.bytes, holder->offer.seed, ref.offset));
    CHECK(error || (fetch.data == spare) != is_shm());
    return error;
}

static void *fetch_at_random(void *unused)
{
    static _Atomic uint64_t draws;
    static _Atomic int finished;
    struct cfio_fetch fetches[FETCHES];
    uint64_t seeds[FETCHES];

    for (int i = 0; i < FETCHES; i++) {
        const struct holder *holder = &holders[scramble(draws++) % HOLDERS];
        struct cfio_ref ref = holder->offer.refs[scramble(draws++) % WARM];

        ref.bytes = i % 50 ? (uint32_t)(scramble(draws++) % (i % 8 ? 300 : BLOCK_BYTES)) : 0;
        ref.offset += scramble(draws++) % (BLOCK_BYTES - ref.bytes);
        fetches[i] = (struct cfio_fetch){holder->peer, ref, malloc(ref.bytes + 1), NULL};
        seeds[i] = holder->offer.seed;
    }
    EXPECT(cfio_hub_fetch(hub, fetches, FETCHES), 0);
    for (int i = 0; i < FETCHES; i++) {
        CHECK(is_filled(fetches[i].data, fetches[i].ref.bytes, seeds[i], fetches[i].ref.offset));
        free(fetches[i].spare);
    }
    if (++finished == FETCHERS)
        for (int i = 0; i < HOLDERS; i++)
            EXPECT(cfio_peer_send(holders[i].peer, NULL, 0), 0);
    return unused;
}

static void fetch_from_threads(void)
{
    pthread_t threads[FETCHERS];

    for (int i = 0; i < HOLDERS; i++)
        holders[i] = next_offer();
    for (int i = 0; i < FETCHERS; i++)
        EXPECT(pthread_create(&threads[i], NULL, fetch_at_random, NULL), 0);
    for (int i = 0; i < HOLDERS; i++)
        CHECK(!next_event().message);
    for (int i = 0; i < FETCHERS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < HOLDERS; i++)
        cfio_peer_free(holders[i].peer);
}

static void hold_until_told(int client)
{
    struct cfio_link *link = connect_with_region();

    offer(link, (uint64_t)client);
    EXPECT(cfio_link_receive(link, message, -1), 0);
    cfio_link_close(link);
}

static void hold_mixed(int client)
{
    if (client) {
        config.transport = client == 1 ? CFIO_TRANSPORT_SHM : CFIO_TRANSPORT_TCP;
        EXPECT(cfio_link_setup(&config), 0);
    }
    hold_until_told(client);
}

static void release(const struct holder *holder)
{
    EXPECT(cfio_peer_send(holder->peer, NULL, 0), 0);
}

static void fetch_outside(void)
{
    struct holder holder = next_offer();
    struct cfio_ref last = holder.offer.refs[WARM - 1];

    EXPECT(fetch_one(&holder, (struct cfio_ref){last.offset + 1, last.bytes, last.key}), -EFAULT);
    EXPECT(fetch_one(&holder, (struct cfio_ref){last.offset + last.bytes, 1, last.key}), -EFAULT);
    EXPECT(fetch_one(&holder, (struct cfio_ref){UINT64_MAX, 2, last.key}), -EFAULT);
    EXPECT(fetch_one(&holder, (struct cfio_ref){0, UINT32_MAX, last.key}), -EFAULT);
    EXPECT(fetch_one(&holder, last), 0);
    release(&holder);
    holder = next_offer();
    EXPECT(fetch_one(&holder, last), -EFAULT);
    release(&holder);
    echo(1);
}

static void offer_with_and_without_staging(int client)
{
    struct cfio_link *links[] = {connect_with_region(), connect_link(false)};

    for (size_t i = 0; i < CFIO_COUNT(links); i++) {
        offer(links[i], (uint64_t)client);
        EXPECT(cfio_link_receive(links[i], message, -1), 0);
    }
    cfio_link_close(links[0]);
    cfio_link_close(links[1]);
}

static void fetch_twice(void)
{
    for (int round = 0; round < 2; round++) {
        struct holder holder = next_offer();

        for (int i = 0; i < WARM; i++)
            EXPECT(fetch_one(&holder, holder.offer.refs[i]), 0);
        release(&holder);
    }
    expect_departure();
}

static bool is_resident(size_t offset)
{
    unsigned char pages[BLOCK_BYTES / 4096];

    EXPECT(mincore(region + offset, BLOCK_BYTES, pages), 0);
    return pages[0] & 1;
}

static void drop_and_warm_again(int client)
{
    struct cfio_link *link = connect_with_region();

    (void)client;
    CHECK(!is_resident(BLOCK_BYTES));
    EXPECT(cfio_region_warm(1), 0);
    CHECK(is_resident(BLOCK_BYTES));
    for (uint64_t round = 0; round < 2; round++) {
        struct offer offered = offer(link, round);

        EXPECT(cfio_link_receive(link, message, -1), 0);
        for (int i = 0; i < WARM; i++) {
            cfio_region_drop(offered.refs[i].offset / BLOCK_BYTES);
            CHECK(!is_resident(offered.refs[i].offset));
        }
    }
    cfio_link_close(link);
}

static void fetch_from_the_dead(void)
{
    struct holder holder = next_offer();

    CHECK(!next_event().message);
    EXPECT(fetch_one(&holder, holder.offer.refs[1]), is_shm() ? 0 : -ECONNRESET);
    cfio_peer_free(holder.peer);
}

static void offer_and_die(int client)
{
    offer(connect_with_region(), (uint64_t)client);
    die();
}

/* The hub's thread is busy here, so the fetch must notice by itself. */
static void fetch_until_death(void)
{
    struct holder holder = next_offer();
    int error;

    while (!(error = fetch_one(&holder, holder.offer.refs[0])))
        shared->step++;
    CHECK(error == -ECONNRESET || error == -EFAULT);
    expect_departure();
}

static void die_during_fetches(int client)
{
    offer(connect_with_region(), (uint64_t)client);
    await_step(3);
    die();
}

static void fetch_once(void)
{
    struct holder holder = next_offer();

    EXPECT(fetch_one(&holder, holder.offer.refs[0]), 0);
    release(&holder);
    expect_departure();
}

/* A link must still fit once staging has taken all that it may. */
static void exhaust_locked_memory(int client)
{
    struct rlimit limit;
    size_t blocks = 0;

    EXPECT(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
    CHECK(geteuid() != 0 && limit.rlim_cur <= 8 * CFIO_MIB);
    EXPECT(cfio_region_create(BLOCK_BYTES, BLOCKS, (void **)&region), 0);
    while (!cfio_region_warm(blocks))
        blocks++;
    CHECK(blocks * BLOCK_BYTES >= limit.rlim_cur / 2 && !is_resident(blocks * BLOCK_BYTES));
    struct cfio_link *link = connect_link(true);
    for (size_t block = 0; block < WARM; block++)
        cfio_region_drop(block);
    offer(link, (uint64_t)client);
    EXPECT(cfio_link_receive(link, message, -1), 0);
    cfio_link_close(link);
}

const struct test_case fetch_cases[] = {
    {"fetch", HOLDERS, fetch_from_threads, hold_until_told, NULL},
    {"mixed-fetch", HOLDERS, fetch_from_threads, hold_mixed, "tcp verbs"},
    {"bad-references", 1, fetch_outside, offer_with_and_without_staging, NULL},
    {"drop", 1, fetch_twice, drop_and_warm_again, NULL},
    {"fetch-after-death", 1, fetch_from_the_dead, offer_and_die, NULL},
    {"death-during-fetch", 1, fetch_until_death, die_during_fetches, "tcp verbs"},
    {"low-memlock", 1, fetch_once, exhaust_locked_memory, ""},
    {0},
};
