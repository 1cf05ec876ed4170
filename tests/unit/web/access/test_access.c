#include "access.h"
#include "scratch.h"

static struct access load(const struct access_options *options)
{
    struct access access;
    struct failure failure;
    if (!access_load(&access, options, "listens.example", true, &failure))
        fail_msg("%s", failure.message);
    return access;
}

static enum access_verdict check(struct access *access, struct access_request request)
{
    struct failure failure;
    request.method = request.method ? request.method : "GET";
    request.path = request.path ? request.path : "/api/v1/runs";
    return access_check(access, &request, &(struct access_client){0}, &failure);
}

static unsigned rights_of(const struct access_tokens *tokens, const char *authorization)
{
    struct access_client client = {0};
    access_tokens_identify(tokens, access_bearer_token(authorization), RIGHT_READ, &client);
    return client.rights;
}

static void beyond_loopback_it_needs_tokens_or_the_flag(void **state)
{
    scratch_write(state, "tokens", "t", 1);
    for (unsigned bits = 0; bits < 8; bits++) {
        bool is_loopback = bits & 1, has_tokens = bits & 2, has_flag = bits & 4;
        struct access_options options = {.token_files[RIGHT_READ] =
                                             has_tokens ? scratch_path(state, "tokens") : NULL,
                                         .allows_no_tokens = has_flag};
        struct access access;
        struct failure failure;
        assert_int_equal(access_load(&access, &options, "host", is_loopback, &failure),
                         has_tokens ? !has_flag : is_loopback || has_flag);
        access_free(&access);
    }
}

static void only_the_whole_token_gives_its_rights(void **state)
{
    static const char header[] = "Bearer 0123456789abcdef";
    struct access_tokens tokens = {0};
    struct failure failure;
    scratch_write(state, "one", "other\n0123456789abcdef\n", 23);
    scratch_write(state, "two", "0123456789abcdef", 16);
    assert_true(access_tokens_add_file(&tokens, scratch_path(state, "one"), RIGHT_READ, &failure));
    assert_true(access_tokens_add_file(&tokens, scratch_path(state, "two"), RIGHT_ADMIN, &failure));
    assert_int_equal(rights_of(&tokens, header),
                     RIGHT_BIT(RIGHT_READ) | RIGHT_BIT(RIGHT_TRIAGE) | RIGHT_BIT(RIGHT_ADMIN));
    assert_int_equal(rights_of(&tokens, "bearer   other\t"), RIGHT_BIT(RIGHT_READ));
    static const char *const wrong[] = {NULL,          "Bearer ",      "other",
                                        "Basic other", "Bearer OTHER", "Bearer other other"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(rights_of(&tokens, wrong[i]), 0);

    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        char changed[sizeof header + 1] = {0};
        memcpy(changed, header, sizeof header);
        size_t place = strlen("Bearer ") + random_below(&seed, 17);
        changed[place] = (char)(round % 8 ? '!' + random_below(&seed, 94) : 0);
        assert_int_equal(rights_of(&tokens, changed) != 0, strcmp(changed, header) == 0);
    }
    access_tokens_free(&tokens);
}

static void a_host_must_be_an_address_or_a_known_name(void **state)
{
    (void)state;
    static const char *const known[] = {NULL,         "127.0.0.1:8632",  "[::1]:1",
                                        "LOCALHOST.", "listens.example", "a.example:443",
                                        "b",          "public.example",  "192.0.2.7"};
    static const char *const unknown[] = {"",           "other.example",   "localhost.example",
                                          "xa.example", "example",         "127.0.0.1.example",
                                          "b@other",    "localhost:99999", "[::1].example"};
    struct access access = load(&(struct access_options){
        .allowed_hosts = "A.example:1, b", .public_url = "https://public.example/under"});
    for (size_t i = 0; i < COUNT_OF(known); i++)
        assert_int_equal(check(&access, (struct access_request){.host = known[i]}), ACCESS_GRANTED);
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_int_equal(check(&access, (struct access_request){.host = unknown[i]}),
                         ACCESS_FORBIDDEN);
    access_free(&access);
}

static void an_origin_must_be_the_daemons_own(void **state)
{
    (void)state;
    static const struct {
        const char *origin, *host;
        bool is_https, is_granted;
    } cases[] = {
        {"http://localhost:8632", "localhost:8632", false, true},
        {"https://[::1]", "[::1]:443", true, true},
        {"https://public.example", "127.0.0.1:8632", false, true},
        {"http://public.example", "127.0.0.1:8632", false, false},
        {"https://public.example:444", "127.0.0.1:8632", false, false},
        {"https://public.example.example", "127.0.0.1:8632", false, false},
        {"http://localhost:8633", "localhost:8632", false, false},
        {"http://localhost:8632", "localhost:8632", true, false},
        {"http://localhost:8632@other.example", "localhost:8632", false, false},
        {"http://localhost", NULL, false, false},
        {"null", "localhost", false, false},
        {"", "localhost", false, false},
    };
    struct access access =
        load(&(struct access_options){.public_url = "HTTPS://Public.example:443/"});
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(check(&access, (struct access_request){.origin = cases[i].origin,
                                                                .host = cases[i].host,
                                                                .is_https = cases[i].is_https}),
                         cases[i].is_granted ? ACCESS_GRANTED : ACCESS_FORBIDDEN);
    access_free(&access);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(beyond_loopback_it_needs_tokens_or_the_flag),
        scratch_test(only_the_whole_token_gives_its_rights),
        cmocka_unit_test(a_host_must_be_an_address_or_a_known_name),
        cmocka_unit_test(an_origin_must_be_the_daemons_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
