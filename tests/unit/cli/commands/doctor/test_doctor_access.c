#include "doctor/access.h"
#include "unit.h"

static void judges_who_may_read_the_counters(void **state)
{
    (void)state;
    static const char open[] = "ModifyDeviceFiles: 1\nRmProfilingAdminOnly: 0\nEnableMSI: 1\n";
    static const char closed[] = "ModifyDeviceFiles: 0\nRmProfilingAdminOnly: 1\nEnableMSI: 0\n";
    static const struct {
        const char *parameters;
        enum attempt attempt;
        bool has_sampler;
        enum health health;
    } cases[] = {
        {open, ALLOWED, false, FINE},        {open, NOT_TRIED, false, FINE},
        {open, FORBIDDEN, false, FAILED},    {closed, ALLOWED, false, WARNING},
        {closed, NOT_TRIED, false, WARNING}, {closed, FORBIDDEN, false, FAILED},
        {closed, FORBIDDEN, true, FINE},     {closed, ALLOWED, true, FINE},
        {"", ALLOWED, false, FINE},          {"", FORBIDDEN, false, FAILED},
        {"", NOT_TRIED, true, SKIPPED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct checklist checklist = {0};
        access_judge(&checklist, cases[i].parameters, cases[i].attempt, cases[i].has_sampler);
        assert_int_equal(checklist.of[CHECK_PERMISSION].health, cases[i].health);
        assert_int_equal(checklist.of[CHECK_PERMISSION].fix != NULL, cases[i].health > FINE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(judges_who_may_read_the_counters)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
