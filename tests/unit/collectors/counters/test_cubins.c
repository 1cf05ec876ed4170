/* What is read from modules, on kernels.cu as nvcc compiles it for each architecture. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cubin_callers.h"
#include "cubin_facts.h"
#include "unit.h"

#define LINE_OF_ATOMIC 16

static const int optimised[] = {75, 80, 90, 120};

/* Empty only for an architecture that this nvcc does not know. The caller frees its bytes. */
static struct cubin cubin_for(int architecture)
{
    char path[sizeof CUBINS + 16];
    struct buffer bytes = {0};
    snprintf(path, sizeof path, CUBINS "/%d.cubin", architecture);
    assert_int_equal(buffer_read_file(&bytes, path, 1 << 24), 0);
    assert_true(bytes.length > 0 || architecture > 90);
    return (struct cubin){bytes.data, bytes.length};
}

static void shared_atomics_and_async_copies_are_seen_in_the_code(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(optimised); i++) {
        struct cubin cubin = cubin_for(optimised[i]);
        struct map symbols = {0};
        cubin_list_other_traffic(cubin, &symbols);
        if (cubin.length > 0) {
            assert_null(map_find(&symbols, MAP_TEXT("plain")));
            assert_int_equal(symbols.count, optimised[i] >= 80 ? 5 : 3);
        }
        map_free(&symbols);
        free(cubin.bytes);
    }
}

static void an_inlined_atomic_has_the_line_of_the_authors_innermost_function(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(optimised); i++) {
        struct cubin cubin = cubin_for(optimised[i]);
        struct cubin code = cubin_find_section(cubin, ".text.", "nested").contents;
        int atomics = 0;
        uint16_t opcode;
        for (uint32_t at = 0; cubin_read(code, at, &opcode, sizeof opcode); at += 16) {
            struct cubin_line caller = cubin_caller_of(cubin, "nested", at);
            assert_string_equal(basename(caller.file), "kernels.cu");
            if ((opcode & 0x1ff) == 0x18c) {
                assert_int_equal(caller.line, LINE_OF_ATOMIC);
                atomics++;
            }
        }
        assert_int_equal(atomics, cubin.length > 0);
        assert_int_equal(cubin_caller_of(cubin, "absent", 0).line, 0);
        free(cubin.bytes);
    }
}

static void instructions_that_the_banks_serve_otherwise_are_known(void **state)
{
    (void)state;
    const struct {
        const char *kernel;
        enum bank_form form;
    } cases[] = {{"plain", FORM_PLAIN},      {"nested", FORM_PLAIN},
                 {"counted", FORM_COUNTING}, {"floating", FORM_TWO_OPERANDS},
                 {"copied", FORM_PLAIN},     {"copied_wide", FORM_PAST_CACHE}};
    for (size_t i = 1; i < COUNT_OF(optimised); i++) {
        struct cubin cubin = cubin_for(optimised[i]);
        for (size_t k = 0; cubin.length > 0 && k < COUNT_OF(cases); k++) {
            struct cubin code = cubin_find_section(cubin, ".text.", cases[k].kernel).contents;
            unsigned forms = 0;
            for (size_t at = 0; at < code.length; at += 16)
                forms |= 1U << cubin_form_at(code, at);
            assert_int_equal(forms, 1U << FORM_PLAIN | 1U << cases[k].form);
        }
        free(cubin.bytes);
    }
}

static void a_debug_build_names_its_arrays(void **state)
{
    (void)state;
    struct named_array arrays[4];
    struct cubin cubin = cubin_for(89);
    assert_int_equal(cubin_arrays_of(cubin, "plain", arrays, COUNT_OF(arrays)), 2);
    size_t first = arrays[0].bytes != 256;
    assert_string_equal(arrays[first].name, "first");
    assert_string_equal(arrays[!first].name, "second");
    assert_int_equal(arrays[!first].bytes, 64);
    assert_int_equal(cubin_sizes_of(cubin, "plain").shared_bytes, 320);
    free(cubin.bytes);
}

static void a_damaged_module_is_never_read_past_its_end(void **state)
{
    (void)state;
    struct cubin whole = cubin_for(90);
    assert_true(whole.length > 0);
    for (uint64_t round = 0, seed = 1; whole.length > 0 && round < 500; round++) {
        struct cubin cubin = {malloc(whole.length), whole.length};
        struct map symbols = {0};
        assert_non_null(cubin.bytes);
        memcpy(cubin.bytes, whole.bytes, whole.length);
        for (int i = 0; i < 100; i++)
            ((uint8_t *)cubin.bytes)[random_below(&seed, cubin.length)] =
                (uint8_t)random_below(&seed, 256);
        cubin_list_other_traffic(cubin, &symbols);
        assert_true(strlen(cubin_caller_of(cubin, "nested", 96).file) < cubin.length);
        assert_true(cubin_arrays_of(cubin, "plain", &(struct named_array){0}, 1) <= 1);
        assert_true(cubin_sizes_of(cubin, "plain").registers >= 0);
        map_free(&symbols);
        free(cubin.bytes);
    }
    free(whole.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_atomics_and_async_copies_are_seen_in_the_code),
        cmocka_unit_test(an_inlined_atomic_has_the_line_of_the_authors_innermost_function),
        cmocka_unit_test(instructions_that_the_banks_serve_otherwise_are_known),
        cmocka_unit_test(a_debug_build_names_its_arrays),
        cmocka_unit_test(a_damaged_module_is_never_read_past_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
