/* The frames between a job and its node's sampler. */
#include <string.h>

#include "hash.h"
#include "protocol.h"
#include "unit.h"

static void the_frame_is_the_one_that_running_jobs_know(void **state)
{
    (void)state;
    struct buffer bytes = {0};
    message_write(&bytes, &(struct message){MESSAGE_ASK, {0x0102, -1}, "GPU", 3});
    assert_int_equal(bytes.length, 27);
    assert_memory_equal(bytes.data,
                        "\1\0\1\0\3\0\0\0\2\1\0\0\0\0\0\0\xff\xff\xff\xff\xff\xff\xff\xffGPU", 27);
    buffer_free(&bytes);
}

/* Reads a damaged frame a byte at a time: it is whole at one length at most, and within limits. */
static void any_bytes_are_whole_partial_or_nonsense(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int round = 0; round < 5000; round++) {
        struct buffer sent = {0}, come = {0};
        struct message given = {1 + round % 8, {round, -round}, "some text", (size_t)round % 10};
        struct message read = {0};
        message_write(&sent, &given);
        bool is_damaged = round % 2;
        random = hash_mix(random + 1);
        if (is_damaged)
            sent.data[random % 8] = (char)(random >> 32);
        int wholes = 0;
        for (size_t i = 0; i < sent.length; i++) {
            buffer_append(&come, &sent.data[i], 1);
            enum message_status status = message_read(&come, &read);
            wholes += status == MESSAGE_WHOLE;
            assert_true(read.text_bytes <= (read.type == MESSAGE_TRACE ? MESSAGE_MAX_TRACE_BYTES
                                                                       : MESSAGE_MAX_TEXT_BYTES));
            if (status == MESSAGE_WHOLE)
                assert_int_equal(strlen(read.text), read.text_bytes);
        }
        assert_in_range(wholes, !is_damaged, 1);
        if (!is_damaged) {
            assert_int_equal(read.type, given.type);
            assert_memory_equal(read.numbers, given.numbers, sizeof read.numbers);
        }
        buffer_free(&sent);
        buffer_free(&come);
    }
}

static void a_sampler_keeps_the_interval_within_its_limits(void **state)
{
    (void)state;
    assert_int_equal(protocol_interval_ns(-1), 1000);
    assert_int_equal(protocol_interval_ns(8000), 8000);
    assert_int_equal(protocol_interval_ns(256000), 32000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_frame_is_the_one_that_running_jobs_know),
        cmocka_unit_test(any_bytes_are_whole_partial_or_nonsense),
        cmocka_unit_test(a_sampler_keeps_the_interval_within_its_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
