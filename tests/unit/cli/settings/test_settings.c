#include <stdlib.h>
#include <string.h>

#include "settings.h"
#include "times.h"
#include "unit.h"

#define ARGUMENTS(...) ((char *[]){__VA_ARGS__, NULL})

static const enum setting accepted[] = {SETTING_TOKEN_FILE, SETTING_TIMEOUT, SETTING_LIMIT,
                                        SETTING_JSON, SETTING_END};

static int clear_environment(void **state)
{
    (void)state;
    return clearenv();
}

static void a_flag_beats_a_variable_which_beats_the_default(void **state)
{
    (void)state;
    struct settings settings;
    struct failure failure;
    setenv("BANKWATCH_TOKEN_FILE", "from-variable", 1);
    setenv("BANKWATCH_LIMIT", "nonsense", 1);
    setenv("BANKWATCH_TIMEOUT", "", 1);
    setenv("BANKWATCH_JSON", "Yes", 1);
    setenv("BANKWATCH_SAVE", "another command's", 1);
    assert_true(settings_read(&settings, accepted, false, ARGUMENTS("--limit=7"), &failure));
    assert_int_equal(settings_count(&settings, SETTING_LIMIT), 7);
    assert_string_equal(settings_text(&settings, SETTING_TOKEN_FILE), "from-variable");
    assert_int_equal(settings_duration_ns(&settings, SETTING_TIMEOUT), 30 * SECOND_NS);
    assert_null(settings.given[SETTING_TIMEOUT]);
    assert_null(settings.given[SETTING_SAVE]);
    assert_true(settings_is_on(&settings, SETTING_JSON));

    assert_false(settings_read(&settings, accepted, false, ARGUMENTS("--json=0"), &failure));
    assert_non_null(strstr(failure.message, "BANKWATCH_LIMIT must be"));
}

static void a_program_keeps_its_own_flags(void **state)
{
    (void)state;
    struct settings settings;
    struct failure failure;
    assert_true(settings_read(&settings, accepted, true,
                              ARGUMENTS("--limit", "3", "python", "--json", "--", "-h"), &failure));
    assert_false(settings_is_on(&settings, SETTING_JSON) || settings.wants_help);
    assert_int_equal(settings.operand_count, 4);
    assert_string_equal(settings.operands[2], "--");
    assert_null(settings.operands[4]);

    assert_true(settings_read(&settings, accepted, false,
                              ARGUMENTS("name", "--json", "--", "--odd"), &failure));
    assert_true(settings_is_on(&settings, SETTING_JSON));
    assert_int_equal(settings.operand_count, 2);
    assert_string_equal(settings.operands[1], "--odd");
}

static void says_what_is_wrong(void **state)
{
    (void)state;
    const struct {
        char **arguments;
        const char *message;
    } cases[] = {
        {ARGUMENTS("--lim=3"), "there is no flag --lim"},
        {ARGUMENTS("--t", "3"), "there is no flag --t"},
        {ARGUMENTS("--lim"), "there is no flag --lim"},
        {ARGUMENTS("-host", "a"), "there is no flag -host"},
        {ARGUMENTS("-j"), "there is no flag -j"},
        {ARGUMENTS("--save", "file"), "there is no flag --save"},
        {ARGUMENTS("--limit"), "--limit needs a value"},
        {ARGUMENTS("--token-file", "--json"), "--token-file needs a value"},
        {ARGUMENTS("--token-file="), "--token-file needs a value"},
        {ARGUMENTS("--limit", "-1"), "--limit must be a whole number above 0, not \"-1\""},
        {ARGUMENTS("--timeout", "0s"), "--timeout must be a duration such as 30s, not \"0s\""},
        {ARGUMENTS("--json=maybe"), "--json must be 1 or 0, not \"maybe\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings settings;
        struct failure failure;
        assert_false(settings_read(&settings, accepted, false, cases[i].arguments, &failure));
        assert_string_equal(failure.message, cases[i].message);
    }
}

static void every_setting_has_a_line_of_help(void **state)
{
    (void)state;
    for (enum setting setting = SETTING_END + 1; setting < SETTING_COUNT; setting++) {
        struct buffer help = {0};
        assert_non_null(setting_name(setting));
        setting_describe(&help, setting);
        assert_in_range(help.length, 30, 100);
        buffer_free(&help);
    }
}

/* A new flag that takes the name of another must be listed here, or have no variable. */
static void a_variable_means_one_thing(void **state)
{
    (void)state;
    const char *alike_everywhere =
        "BANKWATCH_WORKLOAD BANKWATCH_RUN BANKWATCH_GPU_MODEL BANKWATCH_TIMEOUT";
    char one[SETTING_VARIABLE_BYTES], other[SETTING_VARIABLE_BYTES];
    for (enum setting i = SETTING_END + 1; i < SETTING_COUNT; i++)
        for (enum setting j = SETTING_END + 1; j < i; j++)
            if (setting_variable(i, one) && setting_variable(j, other) && strcmp(one, other) == 0)
                assert_non_null(strstr(alike_everywhere, one));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_flag_beats_a_variable_which_beats_the_default, clear_environment),
        cmocka_unit_test_setup(a_program_keeps_its_own_flags, clear_environment),
        cmocka_unit_test_setup(says_what_is_wrong, clear_environment),
        cmocka_unit_test(every_setting_has_a_line_of_help),
        cmocka_unit_test(a_variable_means_one_thing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
