#include <stdlib.h>
#include <string.h>

#include "cells.h"
#include "json_values.h"
#include "kernel_table.h"
#include "unit.h"

static void aligns_columns_and_says_shared_values_once(void **state)
{
    (void)state;
    static const struct table_column columns[] = {
        {"ID", "id", .cell = cell_text},
        {"N", "n", cell_count, .traits = TABLE_RIGHT},
        {"ABSENT", "absent", .cell = cell_text},
        {"GPU", "gpu", cell_text, .traits = TABLE_SHARED},
        {"KERNEL", "name", cell_text, .traits = TABLE_KERNEL},
    };
    cJSON *rows =
        cJSON_Parse("[{\"id\":\"\\u00e9\",\"n\":1200,\"gpu\":\"H\\n\",\"name\":\"a(int)\"},"
                    "{\"id\":\"\\u001b\",\"n\":null,\"gpu\":\"H\\n\",\"name\":\"b\"}]");
    struct buffer text = {0};
    table_append(&text, columns, COUNT_OF(columns), rows);
    assert_string_equal(buffer_text(&text), "\ngpu H\\x0a\n"
                                            "ID       N  KERNEL\n"
                                            "é     1200  a\n"
                                            "\\x1b     -  b\n");
    buffer_free(&text);
    cJSON_Delete(rows);
}

static void counts_what_it_leaves_out(void **state)
{
    (void)state;
    cJSON *items = cJSON_Parse("[{\"name\":\"noisy\",\"measured_launches\":1,\"degree\":1.002},"
                               "{\"name\":\"bad\",\"measured_launches\":1,\"degree\":32},"
                               "{\"name\":\"cheaper\",\"measured_launches\":1,\"degree\":2},"
                               "{\"name\":\"clean\",\"measured_launches\":1,\"degree\":1},"
                               "{\"name\":\"short\",\"measured_launches\":0,\"degree\":null}]");
    struct kernel_table table = {.limit = 1};
    struct buffer text = {0};
    kernel_table_add(&table, items);
    kernel_table_append(&text, &table);
    assert_non_null(strstr(buffer_text(&text),
                           "32.00  bad\n\nleft out: 1 kernel past --limit, "
                           "2 kernels without conflicts, 1 kernel not measured\n"));
    buffer_free(&text);
    kernel_table_free(&table);
    cJSON_Delete(items);
}

static void rounds_seconds_up_by_at_most_a_percent(void **state)
{
    (void)state;
    uint64_t seed = 5;
    struct buffer cell = {0};
    for (int round = 0; round < 10000; round++) {
        double seconds = pow(10, 15 * random_unit(&seed) - 9);
        char *unit;
        buffer_clear(&cell);
        cell_append_seconds(&cell, seconds);
        double shown = strtod(buffer_text(&cell), &unit);
        shown *= unit[1] == 'h' ? 3600 : pow(1e-3, (double)strcspn("smun", (char[]){unit[1], 0}));
        assert_near(shown / seconds, 1.005, 0.005);
    }
    buffer_free(&cell);
}

static void passes_json_on_with_digits_kept_and_controls_escaped(void **state)
{
    (void)state;
    struct buffer output = {0};
    api_append_json(&output, "{\"n\":9223372036854775807,\r\n\"s\":\"é\xc2\x9b\x7f\033\xff\"}\n");
    assert_string_equal(buffer_text(&output),
                        "{\"n\":9223372036854775807,  \"s\":\"é\\u009b\\u007f\\u001b\\ufffd\"}\n");
    buffer_free(&output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aligns_columns_and_says_shared_values_once),
        cmocka_unit_test(counts_what_it_leaves_out),
        cmocka_unit_test(rounds_seconds_up_by_at_most_a_percent),
        cmocka_unit_test(passes_json_on_with_digits_kept_and_controls_escaped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
