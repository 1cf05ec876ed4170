#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "kernel_name.h"
#include "unit.h"

static void assert_gives(char *(*function)(const char *), const char *symbol, const char *expected)
{
    char *actual = function(symbol);
    assert_string_equal(actual, expected);
    free(actual);
}

/* The forms are nvcc's: from PyTorch, and from a small file built in two folders. */
static void keys_lose_the_hashes_and_nothing_else(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"_ZN2at6native39_GLOBAL__N__5cd812b1_7_Loss_cu_5b0651e13fooEv",
         "_ZN2at6native19_GLOBAL__N__Loss_cu3fooEv"},
        {"_ZN38_GLOBAL__N__b6139296_7_my_k_cu__Z3goav4anonEPf", "_ZN19_GLOBAL__N__my_k_cu4anonEPf"},
        {"_ZN45_GLOBAL__N__8f9eae53_7_my_k_cu_0a1b2c3d_123454anonEPf",
         "_ZN19_GLOBAL__N__my_k_cu4anonEPf"},
        {"_ZN3c1039_GLOBAL__N__5cd812b1_7_Loss_cu_5b0651e13fooEv",
         "_ZN3c1019_GLOBAL__N__Loss_cu3fooEv"},
        {"_Z2tkIZN36_INTERNAL_b6139296_7_my_k_cu__Z3goav4hostEvEUlvE_EvT_",
         "_Z2tkIZN17_INTERNAL_my_k_cu4hostEvEUlvE_EvT_"},
        {"__nv_static_27__b6139296_7_my_k_cu__Z3goav__Z2tkIN38_GLOBAL__N__b6139296_7_my_k_cu__"
         "Z3goav1FEEvT_",
         "__nv_static_my_k_cu__Z2tkIN19_GLOBAL__N__my_k_cu1FEEvT_"},
        {"_GLOBAL__N__5cd812b1_7_Loss_cu_5b0651e1::loss", "_GLOBAL__N__Loss_cu::loss"},
        {"_ZN12_GLOBAL__N_14lossEv", "_ZN12_GLOBAL__N_14lossEv"},
        {"triton_poi_fused_5b0651e1", "triton_poi_fused_5b0651e1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_gives(kernel_name_key, cases[i][0], cases[i][1]);
}

static void a_symbol_cut_before_its_last_hash_ends_is_kept_whole(void **state)
{
    (void)state;
    const char *whole = "_ZN39_GLOBAL__N__5cd812b1_7_Loss_cu_5b0651e1";
    for (size_t length = 0; length < strlen(whole); length++) {
        char *cut = strndup(whole, length);
        assert_gives(kernel_name_key, cut, cut);
        free(cut);
    }
}

static void names_are_demangled_where_that_works(void **state)
{
    (void)state;
    assert_gives(kernel_name_demangle, "_Z9transposePfS_", "transpose(float*, float*)");
    assert_gives(kernel_name_demangle, "_ZN19_GLOBAL__N__my_k_cu4anonEPf",
                 "(anonymous namespace)::anon(float*)");
    assert_gives(kernel_name_demangle, "_Z99short", "_Z99short");
    assert_gives(kernel_name_demangle, "f", "f"); /* the mangling of the type float */
}

/* Each level is a template of the one before, twice. `first` is the first level's substitution. */
static struct buffer doubling_symbol(const char *start, int first, int levels, const char *end)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    struct buffer symbol = {0};
    buffer_append_text(&symbol, start);
    for (int i = first; i < first + levels; i++)
        buffer_format(&symbol, "S%c_IS%c_S%c_E", digits[first - 1], digits[i], digits[i]);
    buffer_append_text(&symbol, end);
    return symbol;
}

static void a_name_that_explodes_stays_mangled(void **state)
{
    (void)state;
    struct buffer large = doubling_symbol("_Z1f1A1BIS_S_E", 1, 10, "");
    struct buffer vast = doubling_symbol("_Z1f1A1BIS_S_E", 1, 35, "");
    char *name = kernel_name_demangle(large.data);
    assert_int_equal(strlen(name), 26571);
    free(name);
    assert_gives(kernel_name_demangle, vast.data, vast.data);
    buffer_free(&large);
    buffer_free(&vast);
}

/* In a pack expansion, the demangler first searches the whole tree. */
static void a_name_that_would_take_minutes_stays_mangled(void **state)
{
    (void)state;
    struct buffer symbol = doubling_symbol("_Z1fDp1CI1A1BIS0_S0_E", 2, 34, "E");
    for (int round = 0; round < 2; round++) {
        assert_gives(kernel_name_demangle, symbol.data, symbol.data);
        assert_gives(kernel_name_demangle, "_Z1fi", "f(int)");
    }
    buffer_free(&symbol);
}

static struct buffer repeated(const char *start, const char *opening, const char *middle,
                              const char *closing, int count, const char *end)
{
    struct buffer text = {0};
    buffer_append_text(&text, start);
    for (int i = 0; i < count; i++)
        buffer_append_text(&text, opening);
    buffer_append_text(&text, middle);
    for (int i = 0; i < count; i++)
        buffer_append_text(&text, closing);
    buffer_append_text(&text, end);
    return text;
}

/* CUTLASS's run to several thousand bytes. */
static void a_long_symbol_is_demangled(void **state)
{
    (void)state;
    struct buffer symbol = repeated("_Z1kIJ", "20TwentyLettersOfAName", "i", "", 400, "EEvv");
    struct buffer name = repeated("void k<", "TwentyLettersOfAName, ", "int", "", 400, ">()");
    assert_gives(kernel_name_demangle, symbol.data, name.data);
    buffer_free(&symbol);
    buffer_free(&name);
}

static void symbols_that_overwhelm_the_parser_stay_mangled(void **state)
{
    (void)state;
    struct buffer symbols[] = {
        repeated("_Z1f", "P", "i", "", 65000, ""),      /* its stack */
        repeated("_ZN1Acv", "T_I", "i", "E", 60, "Ev"), /* it reads each level twice */
    };
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        assert_gives(kernel_name_demangle, symbols[i].data, symbols[i].data);
        assert_gives(kernel_name_demangle, "_Z1fi", "f(int)");
        buffer_free(&symbols[i]);
    }
}

/* Returns its argument if every name was right. */
static void *demangle_many(void *letter)
{
    struct buffer vast = doubling_symbol("_Z1f1A1BIS_S_E", 1, 35, "");
    bool is_right = true;
    for (int i = 100; i < 600; i++) {
        char symbol[32], expected[32];
        snprintf(symbol, sizeof symbol, "_Z4%c%di", *(char *)letter, i);
        snprintf(expected, sizeof expected, "%c%d(int)", *(char *)letter, i);
        char *name = kernel_name_demangle(i % 100 ? symbol : vast.data);
        is_right &= strcmp(name, i % 100 ? expected : vast.data) == 0;
        free(name);
    }
    buffer_free(&vast);
    return is_right ? letter : NULL;
}

static void threads_get_their_own_names(void **state)
{
    (void)state;
    char letters[] = "abcd";
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, demangle_many, &letters[i]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_lose_the_hashes_and_nothing_else),
        cmocka_unit_test(a_symbol_cut_before_its_last_hash_ends_is_kept_whole),
        cmocka_unit_test(names_are_demangled_where_that_works),
        cmocka_unit_test(a_name_that_explodes_stays_mangled),
        cmocka_unit_test(a_name_that_would_take_minutes_stays_mangled),
        cmocka_unit_test(a_long_symbol_is_demangled),
        cmocka_unit_test(symbols_that_overwhelm_the_parser_stay_mangled),
        cmocka_unit_test(threads_get_their_own_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
