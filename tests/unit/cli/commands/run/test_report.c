/* What `run` does about the default server, which the system tests must not touch. */
#include <string.h>

#include "api.h"
#include "run/report.h"
#include "unit.h"

static void needs_no_daemon_unless_one_was_named(void **state)
{
    (void)state;
    struct settings settings = {0};
    struct failure failure;
    struct run_spool run_spool = {.summary = summary_create(), .outgoing = "/spool"};
    struct shipping shipping = {
        .shipper.client = api_connect(&settings, NULL, &failure),
        .pass = {.left = 3, .nobody_listens = true},
        .run_spool = &run_spool,
    };
    struct buffer text = {0};
    assert_false(report_keeps_batches(&settings, &shipping));
    report_append(&text, &settings, &shipping, NULL, false);
    assert_non_null(strstr(buffer_text(&text), "no daemon at http://127.0.0.1:8632"));
    assert_null(strstr(buffer_text(&text), "bankwatch ship"));

    /* A daemon is there after all: it went away halfway, or it wants a token. */
    shipping.shipper.delivered = 1;
    assert_true(report_keeps_batches(&settings, &shipping));
    shipping.shipper.delivered = 0;
    shipping.pass.nobody_listens = false;
    assert_true(report_keeps_batches(&settings, &shipping));

    shipping.pass.nobody_listens = true;
    settings.given[SETTING_SERVER] = settings_text(&settings, SETTING_SERVER);
    assert_true(report_keeps_batches(&settings, &shipping));

    buffer_free(&text);
    http_client_destroy(shipping.shipper.client);
    summary_destroy(run_spool.summary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(needs_no_daemon_unless_one_was_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
