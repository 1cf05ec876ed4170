/* Advice follows the evidence, and no further. */
#include <string.h>

#include "advice.h"
#include "unit.h"

#define REQUESTS 100000

/* Stores are clean. An `all_degree` of 0 was not measured. */
static struct advice_input counted(const char *name, double load_degree, double all_degree)
{
    struct advice_input evidence = {.name = name, .figures = figures_empty()};
    int64_t *sums = evidence.figures.sums;
    sums[SUM_LOAD_WAVEFRONTS] = llround(load_degree * REQUESTS);
    sums[SUM_PAIRED_CONFLICTS] = sums[SUM_LOAD_CONFLICTS] = sums[SUM_LOAD_WAVEFRONTS] - REQUESTS;
    sums[SUM_STORE_WAVEFRONTS] = REQUESTS;
    sums[SUM_STORE_CONFLICTS] = 0;
    sums[SUM_PAIRED_WAVEFRONTS] = sums[SUM_LOAD_WAVEFRONTS] + REQUESTS;
    if (all_degree > 0) {
        sums[SUM_ALL_WAVEFRONTS] = llround(all_degree * REQUESTS);
        sums[SUM_ALL_CONFLICTS] = sums[SUM_ALL_WAVEFRONTS] - REQUESTS;
    }
    return evidence;
}

static struct advice_input with_line(struct advice_input evidence, enum batch_access access,
                                     double degree)
{
    int64_t wavefronts = llround(degree * REQUESTS);
    struct batch_line line = {"/src/k.cu", 7,          NOT_MEASURED,
                              access,      wavefronts, wavefronts - REQUESTS};
    assert_true(line_set_add(&evidence.lines, &line));
    line_set_rank(&evidence.lines);
    return evidence;
}

/* With `wanted` NULL, there is no advice. */
static void check(struct advice_input evidence, const char *wanted, const char *unwanted)
{
    struct buffer text = {0};
    advice_append(&text, &evidence);
    if (wanted ? !strstr(buffer_text(&text), wanted) || strstr(text.data, unwanted)
               : text.length > 0)
        fail_msg("the advice is \"%s\"", buffer_text(&text));
    buffer_free(&text);
    line_set_free(&evidence.lines);
}

static void counters_alone(void **state)
{
    (void)state;
    check(counted("k", 1, 1), NULL, NULL);
    check(counted("k", 1.14, 0), "only waits", "pad");
    check(counted("k", 32.3, 0), "32-way (--lines finds them): pad", "hidden");
    check(counted("k", 3, 0), "Run it with --lines", "pad");
    check(counted("k", 1.36, 10.3), "reduce within the warp", "pad");
    check(counted("k", 8, 4.4), "8-way", "atomics");
}

static void lines_decide(void **state)
{
    (void)state;
    check(with_line(counted("k", 2, 0), ACCESS_LOAD, 1), "addresses do not conflict", "pad");
    check(with_line(counted("k", 1, 0), ACCESS_LOAD, 1), NULL, NULL);
    check(with_line(with_line(counted("k", 1.1, 0), ACCESS_LOAD, 1), ACCESS_MATRIX, 8),
          "Matrix moves at k.cu:7 conflict 8-way: pad", "waits");
    check(with_line(counted("k", 1, 0), ACCESS_ATOMIC, 32), "reduce within the warp", "pad");
    check(with_line(counted("k", 1, 0), ACCESS_STORE, 3.3), "3.3-way: lay the data out", "pad");
}

static void closed_kernels_get_no_fix(void **state)
{
    (void)state;
    const char *closed[] = {
        "nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT",
        "ampere_sgemm_128x64_nn",
        "sm90_xmma_gemm_f32f32_tf32f32",
        "cudnn_generated_fort_native_sdpa",
        "void cublasLt::splitKreduce_kernel<32>()",
        "_5x_cudnn_ampere_scudnn_128x128_relu",
        "_ZN5cudnn19engines_precompiled16nchwToNhwcKernelEv",
        "void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_64x64_32x4_nn_align1>()"};
    for (size_t i = 0; i < COUNT_OF(closed); i++)
        check(counted(closed[i], 2, 0), "closed kernel", "pad");
    const char *own[] = {"void cutlass::Kernel<cutlass::gemm::kernel::Gemm<Mine>>()",
                         "faster_than_cublas", "my_cudnn_replacement", "ampere_my_gemm"};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        check(counted(own[i], 2, 0), "pad", "closed");
}

static void only_a_busier_dram_hides_conflicts(void **state)
{
    (void)state;
    struct advice_input evidence = counted("k", 32, 0);
    double *seconds = evidence.figures.seconds;
    seconds[ESTIMATE_UNITS_BASIS] = 1;
    seconds[ESTIMATE_SHARED] = 0.37;
    seconds[ESTIMATE_DRAM] = 0.89;
    check(evidence, "probably hidden behind global memory, which is 89% busy", "waits");
    seconds[ESTIMATE_SHARED] = 0.95;
    check(evidence, "pad", "hidden");
    seconds[ESTIMATE_SHARED] = 0.1;
    seconds[ESTIMATE_DRAM] = 0.3;
    check(evidence, "pad", "hidden");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_alone),
        cmocka_unit_test(lines_decide),
        cmocka_unit_test(closed_kernels_get_no_fix),
        cmocka_unit_test(only_a_busier_dram_hides_conflicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
