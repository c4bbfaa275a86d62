/* TEST_TRIALS sets how many damaged streams are tried, for a long run. */
// sources: common/netcdf/*.c tests/unit/netcdf/mock.c
#include "common/netcdf/message.h"
#include "common/netcdf/pack.h"
#include "common/netcdf/values.h"
#include "tests/unit/netcdf/mock.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* A damaged length must be refused by malloc, as it is outside the sanitizer. */
const char *__asan_default_options(void);
CFIO_EXPORT const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=16";
}

static char *strings[] = {"one", NULL, ""};
static struct mock_record records[] = {{7, {"left", NULL}, {3, strings}}, {8, {"", "right"}, {0}}};

static void append(struct cfio_nc_buffer *stream, enum cfio_nc_op op, struct cfio_nc_arg *args)
{
    struct cfio_nc_call call = {op, 2, NC_ERANGE, args};

    assert_int_equal(cfio_nc_pack_request(mock_dataset, &call), NC_NOERR);
    assert_int_equal(cfio_nc_encode(stream, &call, false), NC_NOERR);
    cfio_nc_release(mock_dataset, &call);
}

#define APPEND(stream, op, ...) append(stream, op, (struct cfio_nc_arg[]){__VA_ARGS__})
#define N(value)                                                                                   \
    {                                                                                              \
        .number = (value)                                                                          \
    }
#define P(pointer)                                                                                 \
    {                                                                                              \
        .data = (pointer)                                                                          \
    }

static void append_attribute(struct cfio_nc_buffer *stream)
{
    APPEND(stream, CFIO_NC_PUT_ATT, N(NC_GLOBAL), P("name"), N(MOCK_RECORD), N(2), P(records),
           N(MOCK_RECORD));
}

#define EXAMPLE_CALLS 8

static struct cfio_nc_buffer make_example(void)
{
    size_t start[] = {0, 0}, count[] = {2, 3};
    struct cfio_nc_buffer stream = {0};
    short values[6] = {0};
    int ids[] = {0, 1, 2}, id = 5;

    APPEND(&stream, CFIO_NC_DEF_VAR, P("field"), N(NC_INT), N(2), P(ids), P(&id));
    append_attribute(&stream);
    APPEND(&stream, CFIO_NC_DEF_VAR_FILL, N(1), N(0), P(records));
    APPEND(&stream, CFIO_NC_PUT, N(0), N(NC_SHORT), P(start), P(count), P(NULL), N(1), P(values));
    APPEND(&stream, CFIO_NC_GET, N(0), N(NC_SHORT), P(start), P(count), P(NULL), N(1), P(values));
    APPEND(&stream, CFIO_NC_GET_ATT, N(0), P("ab"), P(records), N(NC_NAT));
    APPEND(&stream, CFIO_NC_INQ_GRPS, P(&id), P(ids));
    append(&stream, CFIO_NC_CLOSE, NULL);
    return stream;
}

static void carries_values_that_hold_pointers(void **state)
{
    struct cfio_nc_buffer stream = {0};
    struct cfio_nc_arg args[CFIO_NC_MAX_ARGS];
    struct cfio_nc_call call = {.args = args};

    (void)state;
    append_attribute(&stream);
    assert_int_equal(cfio_nc_decode(stream.data, stream.bytes, &call), NC_NOERR);
    assert_int_equal(cfio_nc_unpack_request(mock_dataset, &call), NC_NOERR);
    assert_true(call.op == CFIO_NC_PUT_ATT && call.group == 2 && call.status == NC_ERANGE);
    assert_int_equal(args[CFIO_NC_PUT_ATT_VARID].number, NC_GLOBAL);
    assert_string_equal(args[CFIO_NC_PUT_ATT_NAME].data, "name");

    const struct mock_record *copy = args[CFIO_NC_PUT_ATT_VALUES].data;
    char **list = copy[0].list.p;
    assert_true(copy[0].number == 7 && !copy[0].names[1] && copy[0].list.len == 3);
    assert_true(list != strings && !list[1] && copy[1].list.len == 0);
    assert_string_equal(list[0], "one");
    assert_string_equal(list[2], "");
    assert_string_equal(copy[1].names[1], "right");
    cfio_nc_release(mock_dataset, &call);
    cfio_nc_buffer_free(&stream);
}

static void reads_a_stream_however_it_is_cut(void **state)
{
    struct cfio_nc_buffer stream = make_example();
    size_t calls;

    (void)state;
    for (size_t bytes = CFIO_NC_ALIGN; bytes <= stream.bytes; bytes += CFIO_NC_ALIGN) {
        assert_int_equal(mock_serve(stream.data, stream.bytes, bytes, &calls), NC_NOERR);
        assert_int_equal(calls, EXAMPLE_CALLS);
    }
    assert_int_equal(mock_serve(stream.data, stream.bytes, 12, &calls), NC_EINTERNAL);
    cfio_nc_buffer_free(&stream);
}

static void refuses_a_put_with_too_few_values(void **state)
{
    size_t start[] = {0, 0}, count[] = {2, 3}, calls;
    struct cfio_nc_buffer stream = {0};
    int values[6] = {0};

    (void)state;
    APPEND(&stream, CFIO_NC_PUT, N(0), N(NC_INT), P(start), P(count), P(NULL), N(1), P(values));
    ++*(size_t *)memmem(stream.data, stream.bytes, count, sizeof count);
    assert_int_equal(mock_serve(stream.data, stream.bytes, stream.bytes, &calls), NC_EINTERNAL);
    cfio_nc_buffer_free(&stream);
}

/* Small numbers make other valid lengths, counts, types and calls. */
static void damage(char *bytes, size_t count, unsigned short seed[3])
{
    for (long changes = 1 + nrand48(seed) % 4; changes; changes--) {
        size_t at = (size_t)nrand48(seed) % count;

        if (nrand48(seed) % 2)
            bytes[at - at % 4] = (char)(nrand48(seed) % CFIO_NC_OPS);
        else
            bytes[at] = (char)nrand48(seed);
    }
}

static void survives_damaged_streams(void **state)
{
    const char *setting = getenv("TEST_TRIALS");
    long trials = setting ? strtol(setting, NULL, 10) : 30000, refused = 0;
    struct cfio_nc_buffer stream = make_example();
    char *copy = malloc(stream.bytes);
    unsigned short seed[3] = {4, 5, 6};
    size_t calls;

    (void)state;
    for (long trial = 0; trial < trials; trial++) {
        damage(memcpy(copy, stream.data, stream.bytes), stream.bytes, seed);
        size_t record_bytes = CFIO_NC_ALIGN * (size_t)(1 + nrand48(seed) % 200);

        refused += mock_serve(copy, stream.bytes, record_bytes, &calls) != NC_NOERR;
    }
    assert_in_range(refused, trials / 10, trials - trials / 10);
    free(copy);
    cfio_nc_buffer_free(&stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(carries_values_that_hold_pointers),
        cmocka_unit_test(reads_a_stream_however_it_is_cut),
        cmocka_unit_test(refuses_a_put_with_too_few_values),
        cmocka_unit_test(survives_damaged_streams),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
