/* What a client can put into a request's head: a line of Host, a line of Origin, and a query that
 * is decoded already. */
#include <string.h>

#include "access_sites.h"
#include "fuzz.h"
#include "parameters.h"
#include "times.h"

#define MAX_ARGUMENTS 32

const char *const fuzz_samples[] = {
    "localhost:8632\nhttp://localhost:8632\nworkload=gpt2&q=a%_b&limit=1000&run=4411 1",
    "[::1]\nhttps://[::1]:443\nsince=2026-12-25T10:00:00.5+01:00&until=2026-12-26&order=desc",
    "127.0.0.1\nnull\nsince=1.5h&until=1798192000000&step=7d&method=exact&state=open",
    "h\nnull\nlabel=a:b&label=c:&group_by=label:a",
    NULL,
};

const char *const fuzz_words[] = {
    "&",
    "=",
    ".",
    ":",
    "-",
    "+",
    " ",
    "[",
    "]",
    "@",
    "0",
    "9",
    "e9",
    "w",
    "ns",
    "\xff",
    "nan",
    "65536",
    "9223372036854775807",
    "99999999999999999999",
    "2262-04-12",
    "0000-00-00",
    "&cursor=0.0.0.0.0.7231",
    "&cursor=ffffffffffffffff.1",
    "&limit=",
    "&step=",
    "&since=",
    NULL,
};

static bool read_query(char *query)
{
    struct request_argument arguments[MAX_ARGUMENTS];
    struct request request = {
        .method = "GET", .path = "/list", .arguments = arguments, .now_ns = 20000 * DAY_NS};
    while (query && request.argument_count < MAX_ARGUMENTS) {
        char *value = strsep(&query, "&"), *name = strsep(&value, "=");
        arguments[request.argument_count++] =
            (struct request_argument){.name = name, .value = value ? value : ""};
    }
    struct parameters parameters;
    struct failure failure;
    if (!parameters_read(&parameters, &request, TAKES(PARAMETER_COUNT) - 1, &failure)) {
        REQUIRE(strstr(failure.message, "parameter"));
        return false;
    }
    REQUIRE(parameters.list.limit >= 1 && parameters.list.limit <= 1000);
    REQUIRE(parameters.order.step_hours >= 0);
    return true;
}

bool fuzz_one(const char *bytes, size_t length)
{
    char *text = strndup(bytes, length), *rest = text;
    REQUIRE(text);
    const char *host = strsep(&rest, "\n"), *origin = strsep(&rest, "\n");
    const struct access_sites sites = {0};
    if (access_sites_know_host(&sites, host))
        REQUIRE(strchr("[0123456789", *host) || strncasecmp(host, "localhost", 9) == 0);
    if (origin && access_sites_own_origin(&sites, origin, host, false))
        REQUIRE(strncasecmp(origin, "http://", 7) == 0 && strncasecmp(origin + 7, host, 1) == 0);
    bool is_accepted = read_query(rest);
    free(text);
    return is_accepted;
}
