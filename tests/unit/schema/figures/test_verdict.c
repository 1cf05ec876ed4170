#include <stdlib.h>
#include <string.h>

#include "unit.h"
#include "verdict.h"

static struct verdict_figures measured(double lost_share, double measured_share)
{
    return (struct verdict_figures){
        .launches = 100,
        .measured_launches = 90,
        .degree = NAN,
        .all_degree = NAN,
        .lost_seconds = 10 * lost_share,
        .lost_share = lost_share,
        .gpu_seconds = 10,
        .measured_share = measured_share,
    };
}

static void assert_says(void (*append)(struct buffer *, const struct verdict_figures *),
                        struct verdict_figures figures, const char *expected)
{
    struct buffer text = {0};
    append(&text, &figures);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

static void says_what_conflicts_cost(void **state)
{
    (void)state;
    assert_says(verdict_append, measured(0.00301, 1),
                "conflicts cost at most 0.4% of GPU time: nothing worth fixing");
    assert_says(verdict_append, measured(0.004, 1),
                "conflicts cost at most 0.4% of GPU time: nothing worth fixing");
    assert_says(verdict_append, measured(0, 1),
                "conflicts cost at most 0% of GPU time: nothing worth fixing");
    assert_says(verdict_append, measured(0.621, 0.9),
                "conflicts cost at most 63% of GPU time: worth a look");
    assert_says(verdict_append, measured(0.05, 0.2),
                "conflicts cost at most 5.0% of the GPU time that was measured: worth a look");
}

static void gives_no_all_clear_without_evidence(void **state)
{
    (void)state;
    struct verdict_figures cases[] = {
        measured(0.001, 0.5), measured(0, 0), measured(0.001, NAN),
        measured(NAN, 1),     measured(0, 1), measured(0.001, 1),
    };
    cases[4].measured_launches = 0;
    cases[5].gpu_seconds *= 10; /* most launches have counters but no cost */
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        verdict_append(&text, &cases[i]);
        assert_true(text.length > 0);
        assert_null(strstr(buffer_text(&text), "worth"));
        assert_null(strstr(buffer_text(&text), "nan"));
        buffer_free(&text);
    }
}

static void says_how_much_was_measured(void **state)
{
    (void)state;
    assert_says(verdict_append_coverage, measured(0, 0.999),
                "measured 90 of 100 recorded launches, standing for 99% of GPU time");
    assert_says(verdict_append_coverage, measured(0, NAN), "measured 90 of 100 recorded launches");
    assert_says(verdict_append_coverage, (struct verdict_figures){0}, "no launches were recorded");
}

static void rounds_bounds_outward_by_less_than_a_step(void **state)
{
    (void)state;
    uint64_t seed = 3;
    struct buffer text = {0};
    for (int round = 0; round < 20000; round++) {
        double percent = 100 * pow(10, -8 * random_unit(&seed));
        buffer_clear(&text);
        verdict_append_at_most(&text, percent / 100);
        double above = strtod(buffer_text(&text), NULL) - percent;
        assert_true(above >= 0 && above < (percent <= 9.9 ? 0.1 : 1));
        buffer_clear(&text);
        verdict_append_at_least(&text, percent / 100);
        double below = percent - strtod(buffer_text(&text), NULL);
        assert_true(below >= 0 && below < 1);
    }
    buffer_free(&text);
}

static void tells_conflicts_from_noise(void **state)
{
    (void)state;
    static const struct {
        double measured_launches, conflicts, degree, all_degree;
        enum kernel_verdict expected;
    } cases[] = {
        {1, 300, 1.0004, NAN, KERNEL_CLEAN},   {1, 31, 32, NAN, KERNEL_CONFLICTS},
        {1, 1e6, 1.01, NAN, KERNEL_CONFLICTS}, {1, 0, 1, 4, KERNEL_CONFLICTS},
        {1, 0, NAN, NAN, KERNEL_CLEAN},        {10, 3000, NAN, NAN, KERNEL_CLEAN},
        {10, 1e6, NAN, NAN, KERNEL_CONFLICTS}, {0, 0, NAN, NAN, KERNEL_NOT_MEASURED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct verdict_figures figures = {
            .measured_launches = cases[i].measured_launches,
            .conflicts = cases[i].conflicts,
            .degree = cases[i].degree,
            .all_degree = cases[i].all_degree,
        };
        assert_int_equal(verdict_of_kernel(&figures), cases[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(says_what_conflicts_cost),
        cmocka_unit_test(gives_no_all_clear_without_evidence),
        cmocka_unit_test(says_how_much_was_measured),
        cmocka_unit_test(rounds_bounds_outward_by_less_than_a_step),
        cmocka_unit_test(tells_conflicts_from_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
