/* Holds the API's specification and the manual to the table of counters. With --write, brings their
 * lines up to date instead. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "batch.h"
#include "json_writer.h"
#include "unit.h"

static bool is_writing;

/* In the file, `wanted` must stand between the end of `before` and the next `after`. */
static void expect_lines(const char *path, const char *before, const char *after,
                         struct buffer *wanted)
{
    struct buffer old = {0}, new = {0};
    assert_int_equal(buffer_read_file(&old, path, SIZE_MAX), 0);
    const char *start = strstr(old.data, before);
    assert_non_null(start);
    start += strlen(before);
    const char *end = strstr(start, after);
    assert_non_null(end);
    buffer_format(&new, "%.*s%s%s", (int)(start - old.data), old.data, wanted->data, end);

    bool is_current = strcmp(old.data, new.data) == 0;
    if (!is_current && is_writing) {
        int fd = open(path, O_WRONLY | O_TRUNC);
        is_current = buffer_write_fd(&new, fd) == 0 && close(fd) == 0;
    }
    buffer_free(&old);
    buffer_free(&new);
    buffer_free(wanted);
    if (!is_current)
        fail_msg("%s differs from columns.def; build the target describe_columns", path);
}

static void expect_schema(const char *description, enum column_summing least)
{
    struct buffer before = {0}, lines = {0}, required = {0};
    buffer_format(&before, "%s\",\n        \"type\": \"object\",\n        \"properties\": {",
                  description);
    json_open_array(&required, NULL);
    for (int i = COLUMN_KERNEL + 1; i < COLUMN_COUNT; i++) {
        const struct column *column = &batch_columns[i];
        if (column->summing < least)
            continue;
        buffer_format(&lines,
                      "%s\n          \"%s\": {\"type\": [\"integer\", \"null\"], \"format\": "
                      "\"int64\", \"description\": \"%s\"}",
                      lines.length ? "," : "", column->name, column->meaning);
        json_text(&required, NULL, column->name);
    }
    buffer_format(&lines, "\n        },\n        \"required\": %s]", required.data);
    expect_lines(SOURCE_FOLDER "/schema/openapi.json", before.data, "\n      },", &lines);
    buffer_free(&before);
    buffer_free(&required);
}

static void the_specification_has_the_counters(void **state)
{
    (void)state;
    expect_schema("Of one launch.", UNSUMMED);
    expect_schema("and null if none does.", SUMMED);
}

static void the_manual_has_the_counters(void **state)
{
    (void)state;
    struct buffer meanings = {0}, names = {0};
    for (const struct column *column = batch_columns; column < batch_columns + COLUMN_COUNT;
         column++) {
        buffer_format(&meanings, "\n| `%s` | %s |", column->name, column->meaning);
        if (!column->metric || column->divisor)
            continue;
        buffer_format(&names, "\n| `%s` | `%s`", column->name, column->metric);
        for (int i = 0; i < COLUMN_MAX_NCU_NAMES && column->ncu_names[i]; i++)
            buffer_format(&names, ", `%s`", column->ncu_names[i]);
        buffer_append_text(&names, " |");
    }
    expect_lines(SOURCE_FOLDER "/docs/batches.md", "| Column | Meaning |\n|---|---|", "\n\n",
                 &meanings);
    expect_lines(SOURCE_FOLDER "/docs/import.md",
                 "| Counter | From the first of these that the file has |\n|---|---|", "\n\n",
                 &names);
}

static void stored_columns_keep_their_places(void **state)
{
    (void)state;
    static const char *const released[] = {"kernel",           "start_ns",        "duration_ns",
                                           "load_conflicts",   "store_conflicts", "load_wavefronts",
                                           "store_wavefronts", "measured_ns",     "cycles",
                                           "dram_bytes",       "all_conflicts",   "all_wavefronts"};
    for (size_t i = 0; i < COUNT_OF(released); i++)
        assert_string_equal(batch_columns[i].name, released[i]);
}

static void entries_are_whole_and_distinct(void **state)
{
    (void)state;
    for (int i = 0; i < COLUMN_COUNT; i++) {
        const struct column *column = &batch_columns[i];
        assert_int_equal(strspn(column->name, "abcdefghijklmnopqrstuvwxyz0123456789_"),
                         strlen(column->name));
        assert_true(column->metric || (!column->passes && !column->ncu_names[0]));
        for (int j = 0; j < i; j++)
            assert_string_not_equal(column->name, batch_columns[j].name);
    }
}

int main(int count, char **arguments)
{
    is_writing = count > 1 && strcmp(arguments[1], "--write") == 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_specification_has_the_counters),
        cmocka_unit_test(the_manual_has_the_counters),
        cmocka_unit_test(stored_columns_keep_their_places),
        cmocka_unit_test(entries_are_whole_and_distinct),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
