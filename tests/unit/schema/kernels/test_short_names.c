#include <string.h>

#include "short_names.h"
#include "text.h"
#include "unit.h"

struct example {
    const char *name, *expected;
};

static void assert_shortens(const struct example *examples, size_t count, size_t columns)
{
    const char *names[16] = {0};
    for (size_t i = 0; i < count; i++)
        names[i] = examples[i].name;
    struct buffer *results = short_names_of_kernels(names, count, columns);
    assert_non_null(results);
    for (size_t i = 0; i < count; i++)
        assert_string_equal(buffer_text(&results[i]), examples[i].expected);
    short_names_free(results, count);
}

static void drops_what_tells_nothing(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"transpose(float*, float*)", "transpose"},
        {"void strided<32, 100>(float*)", "strided<32, 100>"},
        {"void at::native::(anonymous namespace)::cunn_SoftMaxBackward<8, c10::BFloat16, float, "
         "c10::BFloat16>(c10::BFloat16*, long)",
         "cunn_SoftMaxBackward"},
        {"triton_poi_fused_add_0", "triton_poi_fused_add_0"},
        {"my kernel (v2)", "my kernel (v2)"},
        {"a\033[2Jb", "a\\x1b[2Jb"},
    };
    assert_shortens(examples, COUNT_OF(examples), 60);
}

static void keeps_what_tells_namesakes_apart(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"void at::each<4, at::native::Add<float>, std::array<char*, 3ul> >(int)", "each<4,…>"},
        {"void at::each<8, at::native::Add<c10::Half>, std::array<char*, 3ul> >(int)",
         "each<8,Add,Half,…>"},
        {"void at::each<8, at::native::Add<float>, std::array<char*, 3ul> >(int)",
         "each<8,Add,float,…>"},
        {"void at::each<8, at::native::Fill<float>, std::array<char*, 1ul> >(int)",
         "each<8,Fill,…>"},
        {"fast::scan(int*)", "fast::scan"},
        {"slow::scan(int*)", "slow::scan"},
        {"copy(float*, int)", "copy(float*,…)"},
        {"copy(double*, int)", "copy(double*,…)"},
        {"void k<a::T>(a::T)", "k<a::T>"},
        {"void k<b::T>(b::T)", "k<b::T>"},
        {"f(a::T)", "f"},
        {"f(b::T)", "f #12"},
    };
    assert_shortens(examples, COUNT_OF(examples), 60);
}

static void cuts_around_the_difference(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"cudnn_generated_fort_native_sdpa_sm90_flash_bprop_wgmma_f16_knob_26",
         "cudnn_generated_…lash_bprop_wgm…"},
        {"cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16_knob_7",
         "cudnn_generated_…lash_fprop_wgm…"},
        {"nvjet_sm90_tst_192x192_64x4_2x1_v_bz_coopB_TNN", "nvjet_sm90_tst_1…_v_bz_coopB_TNN"},
        {"nvjet_sm90_tst_192x192_64x4_2x1_v_bz_coopB_NNT", "nvjet_sm90_tst_1…_v_bz_coopB_NNT"},
        {"a_long_name_with_no_relative_in_the_table", "a_long_name_with_no_relative_in…"},
    };
    assert_shortens(examples, COUNT_OF(examples), 32);
}

static void assert_printable(const char *text)
{
    struct buffer printable = {0};
    text_append_printable(&printable, text);
    assert_string_equal(buffer_text(&printable), text);
    buffer_free(&printable);
}

static void any_names_stay_distinct_printable_and_narrow(void **state)
{
    (void)state;
    enum {
        NAMES = 12
    };
    static const char *const pieces[] = {
        "void ",
        "k",
        "::",
        "<",
        ">",
        "(",
        ")",
        ", ",
        "float",
        "(anonymous namespace)::",
        "\033",
        "\\x1b",
        "é",
        "\xff",
        " #2",
        "…",
        "a_rather_long_identifier_of_some_kind",
    };
    uint64_t seed = 4;
    for (int round = 0; round < 2000; round++) {
        struct buffer texts[NAMES] = {0};
        const char *names[NAMES];
        for (size_t i = 0; i < NAMES; i++) {
            if (i > 0 && random_below(&seed, 2))
                buffer_append_text(&texts[i], names[random_below(&seed, i)]);
            for (uint64_t left = random_below(&seed, 6); left > 0; left--)
                buffer_append_text(&texts[i], pieces[random_below(&seed, COUNT_OF(pieces))]);
            names[i] = buffer_text(&texts[i]);
        }
        size_t columns = SHORT_NAME_MIN_COLUMNS + random_below(&seed, 40);
        struct buffer *results = round % 2 ? short_names_of_kernels(names, NAMES, columns)
                                           : short_names_of_texts(names, NAMES, columns);
        assert_non_null(results);
        for (size_t i = 0; i < NAMES; i++) {
            const char *result = buffer_text(&results[i]);
            assert_printable(result);
            assert_true(short_name_columns(result) <= columns);
            for (size_t other = 0; other < i; other++)
                assert_int_equal(strcmp(result, buffer_text(&results[other])) == 0,
                                 strcmp(names[i], names[other]) == 0);
        }
        short_names_free(results, NAMES);
        for (size_t i = 0; i < NAMES; i++)
            buffer_free(&texts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drops_what_tells_nothing),
        cmocka_unit_test(keeps_what_tells_namesakes_apart),
        cmocka_unit_test(cuts_around_the_difference),
        cmocka_unit_test(any_names_stay_distinct_printable_and_narrow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
