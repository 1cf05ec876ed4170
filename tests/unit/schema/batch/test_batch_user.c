#include <string.h>

#include "batch_user.h"
#include "unit.h"

static enum batch_read_status set_user(const char *text, struct buffer *output,
                                       struct failure *failure)
{
    struct buffer input = {0};
    buffer_append_text(&input, text);
    buffer_clear(output);
    enum batch_read_status status = batch_set_user(&input, "a\"b", output, failure);
    buffer_free(&input);
    return status;
}

#define USER "\"a\\\"b\""

static void only_the_runs_user_changes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"run\":{\"user\":\"root\",\"id\":1}}\n[1]\n",
         "{\"run\":{\"user\":" USER ",\"id\":1}}\n[1]\n"},
        {"{\"run\":{\"id\":1}}", "{\"run\":{\"id\":1,\"user\":" USER "}}"},
        {"{\"run\":{ }}", "{\"run\":{ \"user\":" USER "}}"},
        {"\xef\xbb\xbf\r\n { \"r\\u0075n\" : { \"\\u0075ser\" :\tnull } } \r\n",
         "\xef\xbb\xbf\r\n { \"r\\u0075n\" : { \"\\u0075ser\" :\t" USER " } } \r\n"},
        {"{\"run\":{\"user\":{\"}\":[]},\"user\":7},\"run\":{}}",
         "{\"run\":{\"user\":" USER ",\"user\":" USER "},\"run\":{\"user\":" USER "}}"},
        {"{\"n\":5000000000000001,\"x\":{\"run\":{}},\"run\":{\"labels\":{\"user\":\"\xff\"}}}",
         "{\"n\":5000000000000001,\"x\":{\"run\":{}},\"run\":{\"labels\":{\"user\":\"\xff\"},"
         "\"user\":" USER "}}"},
        {"{\"user\":\"run\",\"run\":[]}", "{\"user\":\"run\",\"run\":[]}"},
    };
    struct buffer output = {0};
    struct failure failure;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(set_user(cases[i][0], &output, &failure), BATCH_READ_OK);
        assert_string_equal(buffer_text(&output), cases[i][1]);
    }
    buffer_free(&output);
}

static void a_header_that_is_no_json_is_refused_with_its_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "line 1: the batch is empty"},
        {"\n\n{\"run\":{\"user\":", "line 3: the header's JSON does not end"},
        {"{\"run\":{\"user\\u0000\":\"root\"}}", "line 1: \\u0000"},
    };
    struct buffer output = {0};
    struct failure failure;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(set_user(cases[i][0], &output, &failure), BATCH_READ_MALFORMED);
        assert_memory_equal(failure.message, cases[i][1], strlen(cases[i][1]));
    }
    buffer_free(&output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_runs_user_changes),
        cmocka_unit_test(a_header_that_is_no_json_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
