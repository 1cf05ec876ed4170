#include <stdio.h>

#include "buffer.h"
#include "kernel_stem.h"
#include "unit.h"

static bool are_alike(const char *a, const char *b)
{
    return kernel_stem_of(a).hash == kernel_stem_of(b).hash;
}

static void what_generators_change_is_left_out(void **state)
{
    static const char *const pairs[][2] = {
        {"triton_red_fused_sum_3", "triton_red_fused_sum_41"},
        {"loop_add_fusion", "loop_add_fusion_2"},
        {"fusion.12", "fusion.7"},
        {"nvfuser_pointwise_f0_c1_r0_g0(Tensor<float, 2>)",
         "nvfuser_pointwise_f12_c1_r0_g3(Tensor<float, 2>)"},
        {"CudaCodeGen::kernel9(float*)", "CudaCodeGen::kernel10(float*)"},
        {"__omp_offloading_fe00_a88688_relax_l2", "__omp_offloading_3b_1c0ffee_relax_l30"},
        {"jacobi_41_gpu", "jacobi_44_gpu"},
        {"__nv_MAIN__F1L23_1_", "__nv_MAIN__F1L27_2_"},
        {"__main__::tile[abi:v1][abi:c8tJTIeFIjxB2IKS](int)",
         "__main__::tile[abi:v12][abi:cw51](int)"},
        {"void run<main::{lambda()#1}>(int)", "void run<main::{lambda()#2}>(int)"},
        {"void k<__nv_dl_wrapper_t<__nv_dl_tag<int (*)(), &main, 1u>, int> >()",
         "void k<__nv_dl_wrapper_t<__nv_dl_tag<int (*)(), &main, 2u>, int> >()"},
        {"step_deadbeef_cuda_kernel_forward", "step_01234567_cuda_kernel_forward"},
        {"k_cbq4mzq7xw3ka5tjwq2lpo6d", "k_c7hyw2ab5zzkq4m3nfe6rtuv"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (!are_alike(pairs[i][0], pairs[i][1]))
            fail_msg("%s is not like %s", pairs[i][0], pairs[i][1]);
}

static void what_authors_choose_stays(void **state)
{
    (void)state;
    assert_false(are_alike("void gemm<128, 8>(float*)", "void gemm<256, 8>(float*)"));
    assert_false(are_alike("void gemm<(Layout)1>()", "void gemm<(Layout)2>()"));
    assert_false(are_alike("triton_red_fused_sum_3", "triton_red_fused_max_3"));
    assert_false(are_alike("f(float*)", "f(double*)"));
    assert_false(are_alike("add", "dec"));
}

static void the_number_is_the_last_counter(void **state)
{
    (void)state;
    assert_int_equal(kernel_stem_of("__omp_offloading_fe00_a88688_relax_l9").number, 9);
    assert_int_equal(kernel_stem_of("void kernel_12<64>(float*)").number, 12);
    assert_int_equal(kernel_stem_of("step_9f3a77c1").number, -1);
    assert_int_equal(kernel_stem_of("nvjet_sm90_tst_256x16_64x6_2x1_v_bz_TNT").number, -1);
    assert_int_equal(kernel_stem_of("").number, -1);
}

static void any_counter_and_hash_give_one_stem(void **state)
{
    uint64_t seed = 1;
    (void)state;
    for (int i = 0; i < 5000; i++) {
        char name[64];
        snprintf(name, sizeof name, "gen_%0*llx_step_%d", 1 + (int)random_below(&seed, 16),
                 (unsigned long long)(random_below(&seed, UINT32_MAX) | 0x1000),
                 (int)random_below(&seed, 1U << random_below(&seed, 30)));
        if (!are_alike(name, "gen_0_step_0"))
            fail_msg("%s has another stem", name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_generators_change_is_left_out),
        cmocka_unit_test(what_authors_choose_stays),
        cmocka_unit_test(the_number_is_the_last_counter),
        cmocka_unit_test(any_counter_and_hash_give_one_stem),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
