/* The text that goes into requests: tokens, parameters and the server's URL. */
#include "http_client.h"
#include "http_token.h"
#include "http_url.h"
#include "scratch.h"

static bool read_token(void **state, const char *bytes, size_t length, struct buffer *token,
                       struct failure *failure)
{
    scratch_write(state, "token", bytes, length);
    buffer_clear(token);
    return http_token_read(scratch_path(state, "token"), token, failure);
}

static void reads_tokens_as_people_save_them(void **state)
{
    static const char *const files[] = {
        "s3/cr+t=",
        "s3/cr+t=\n",
        "\xef\xbb\xbfs3/cr+t=\r\n",
        "\n\n  s3/cr+t= \t\nsecond\n",
        "#node 1\r# caf\xc3\xa9\rs3/cr+t=\r",
    };
    struct buffer token = {0};
    struct failure failure;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_true(read_token(state, files[i], strlen(files[i]), &token, &failure));
        assert_string_equal(buffer_text(&token), "s3/cr+t=");
    }
    assert_true(read_token(state, "\xff\xfe\xa0\0o\0k\0\xa0\0\r\0\n\0", 14, &token, &failure));
    assert_string_equal(buffer_text(&token), "ok");
    buffer_free(&token);
}

static void refuses_what_is_no_token_without_quoting_it(void **state)
{
    static const char *const files[] = {"",
                                        " \r\n",
                                        "#s3cret\n",
                                        "Bearer s3cret",
                                        "s3cret\xc2\xa0z",
                                        "\xff\xfes",
                                        "```\ns3cret\n```",
                                        "\"s3cret\""};
    struct buffer token = {0};
    struct failure failure;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_false(read_token(state, files[i], strlen(files[i]), &token, &failure));
        assert_non_null(strstr(failure.message, scratch_path(state, "token")));
        assert_null(strstr(failure.message, "s3cret"));
    }
    assert_false(read_token(state, "s\0e\0", 4, &token, &failure));
    buffer_free(&token);
}

static void reads_all_tokens_or_names_the_bad_line(void **state)
{
    static const char good[] = "\xef\xbb\xbf# nodes\r\none \r\n\r\n\xef\xbb\xbftw#o\n\tthree";
    static const char bad[] = "one\r\n\r\ns3cret # node 2\r\n";
    struct buffer tokens = {0};
    struct failure failure;
    scratch_write(state, "tokens", good, strlen(good));
    assert_true(http_token_read_all(scratch_path(state, "tokens"), &tokens, &failure));
    assert_string_equal(buffer_text(&tokens), "one\ntw#o\nthree\n");
    scratch_write(state, "tokens", bad, strlen(bad));
    assert_false(http_token_read_all(scratch_path(state, "tokens"), &tokens, &failure));
    assert_non_null(strstr(failure.message, "line 3 of"));
    assert_null(strstr(failure.message, "s3cret"));
    buffer_free(&tokens);
}

static void no_file_gives_a_token_that_breaks_a_header(void **state)
{
    static const char alphabet[] = "abc:\r\n\t \0\x7f\xef";
    uint64_t seed = 2;
    int accepted = 0;
    struct buffer token = {0};
    struct failure failure;
    for (int round = 0; round < 500; round++) {
        char bytes[8];
        size_t length = random_below(&seed, sizeof bytes);
        for (size_t i = 0; i < length; i++)
            bytes[i] = alphabet[random_below(&seed, sizeof alphabet - 1)];
        if (!read_token(state, bytes, length, &token, &failure))
            continue;
        accepted++;
        assert_true(token.length > 0);
        assert_int_equal(strspn(buffer_text(&token), "abc:"), token.length);
    }
    assert_true(accepted > 50);
    buffer_free(&token);
}

static void escapes_parameters(void **state)
{
    (void)state;
    struct buffer url = {0};
    buffer_append_text(&url, "/k/");
    http_url_append_escaped(&url, "../?");
    http_url_add_parameter(&url, "absent", NULL);
    http_url_add_parameter(&url, "q", "a<b, c&d=+#%\xc3\xa9");
    http_url_add_parameter(&url, "run", "x-1_~");
    assert_string_equal(buffer_text(&url),
                        "/k/%2E%2E%2F%3F?q=a%3Cb%2C%20c%26d%3D%2B%23%25%C3%A9&run=x-1_~");
    buffer_free(&url);
}

/* Creating a client connects to nothing. */
static void checks_and_tidies_the_server(void **state)
{
    (void)state;
    static const struct {
        const char *given, *shown;
    } cases[] = {
        {"http://127.0.0.1:1/", "http://127.0.0.1:1"},
        {"localhost:1", "http://localhost:1"},
        {"HTTPS://me:s3cret@[::1]:1/under//", "https://[::1]:1/under"},
        {"file:///tmp", NULL},
        {"http://", NULL},
        {"http://localhost:port", NULL},
        {"http://localhost/?q", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct failure failure;
        struct http_options options = {.server = cases[i].given, .timeout_ns = 1};
        struct http_client *client = http_client_create(&options, &failure);
        assert_int_equal(client != NULL, cases[i].shown != NULL);
        if (client)
            assert_string_equal(http_client_server(client), cases[i].shown);
        else
            assert_non_null(strstr(failure.message, cases[i].given));
        http_client_destroy(client);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(reads_tokens_as_people_save_them),
        scratch_test(refuses_what_is_no_token_without_quoting_it),
        scratch_test(reads_all_tokens_or_names_the_bad_line),
        scratch_test(no_file_gives_a_token_that_breaks_a_header),
        cmocka_unit_test(escapes_parameters),
        cmocka_unit_test(checks_and_tidies_the_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
