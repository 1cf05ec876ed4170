/* Each chip's counter configuration, as the real libcupti's host API makes it without a GPU.
 * Usage: test_chips [LIBCUPTI] */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "buffer.h"
#include "metrics.h"
#include "unit.h"

static struct vendor vendor;
static uint32_t version;

/* Replaces the sanitizers' dlopen, which refuses the RTLD_DEEPBIND that libcupti asks for. It also
 * keeps a packager's RPATH in libcupti from finding libnvperf_host for us. */
__attribute__((visibility("default"))) void *dlopen(const char *file, int mode)
{
    return dlmopen(LM_ID_BASE, file, mode & ~RTLD_DEEPBIND);
}

/* libcupti leaks what it has built for a chip that it then refuses. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libcupti";
}
/* NOLINTEND(bugprone-reserved-identifier) */

static struct chip named(const char *name)
{
    struct chip chip = {0};
    snprintf(chip.name, sizeof chip.name, "%s", name);
    return chip;
}

static void check_ranges(const struct chip *chip)
{
    struct metrics metrics;
    struct problem problem;
    for (int purpose = METRICS_RANGE_LOADS_AND_STORES; purpose <= METRICS_RANGE_ALL_TRAFFIC;
         purpose++) {
        if (!metrics_open(&metrics, &vendor, chip, (enum metrics_purpose)purpose, true, &problem))
            fail_msg("purpose %d: %s", purpose, problem.text.message);
        assert_int_equal(metrics.counted == COUNTED_LOADS_AND_STORES,
                         purpose == METRICS_RANGE_LOADS_AND_STORES);
        metrics_close(&metrics);
    }
}

static void check(const char *name, enum counted counted, bool has_timer)
{
    struct metrics metrics;
    struct problem problem;
    struct chip chip = named(name);
    check_ranges(&chip);
    for (int purpose = METRICS_SAMPLE_BEST; purpose <= METRICS_SAMPLE_OLDEST; purpose++) {
        bool is_open =
            metrics_open(&metrics, &vendor, &chip, (enum metrics_purpose)purpose, true, &problem);
        assert_int_equal(is_open, version >= VENDOR_CUPTI_12_9);
        if (is_open) {
            assert_int_equal(metrics.counted,
                             purpose == METRICS_SAMPLE_BEST ? counted : COUNTED_ALL_TRAFFIC);
            assert_int_equal(metrics.has_timer, has_timer && purpose != METRICS_SAMPLE_OLDEST);
            assert_true(metrics.config_bytes > 0);
        }
        metrics_close(&metrics);
    }
}

static long resident_megabytes(void)
{
    char line[128], *resident;
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    strtol(line, &resident, 10);
    return strtol(resident, NULL, 10) * getpagesize() / 1000000;
}

/* The other tests then find out whether that is the truth. */
static void opening_takes_little_memory_and_is_refused_only_before_12_9(void **state)
{
    (void)state;
    long before = resident_megabytes();
    assert_int_equal(vendor_open_sampling(&vendor), version >= VENDOR_CUPTI_12_9);
    if (version < VENDOR_CUPTI_12_9)
        assert_int_equal(vendor.too_old.code, PROBLEM_CUPTI_TOO_OLD);
    vendor.cupti_version = VENDOR_CUPTI_12_9;
    assert_true(vendor_open_sampling(&vendor));
    assert_in_range(resident_megabytes() - before, 1, 50);
}

static void turing_and_a100_count_all_traffic_by_their_clock(void **state)
{
    (void)state;
    const char *chips[] = {"TU102", "TU104", "GA100"};
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        check(chips[i], COUNTED_ALL_TRAFFIC, false);
}

static void other_ampere_and_ada_count_all_traffic_by_time(void **state)
{
    (void)state;
    const char *chips[] = {"GA102", "GA104", "AD102", "AD104"};
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        check(chips[i], COUNTED_ALL_TRAFFIC, true);
}

static void hopper_counts_loads_and_stores(void **state)
{
    (void)state;
    check("GH100", COUNTED_LOADS_AND_STORES, true);
}

static void blackwell_counts_loads_and_stores(void **state)
{
    (void)state;
    if (version <= VENDOR_CUPTI_12_6) {
        puts("skipped Blackwell's counters: they need CUDA 12.8");
        skip();
    }
    check("GB100", COUNTED_LOADS_AND_STORES, true);
    check("GB202", COUNTED_LOADS_AND_STORES, true);
}

static void volta_and_unknown_chips_are_refused_by_name(void **state)
{
    (void)state;
    const char *chips[] = {"GV100", "XY999"};
    for (size_t i = 0; i < COUNT_OF(chips); i++) {
        struct metrics metrics;
        struct problem problem;
        struct chip chip = named(chips[i]);
        assert_false(metrics_open(&metrics, &vendor, &chip, METRICS_SAMPLE_BEST, true, &problem));
        assert_int_equal(problem.code, PROBLEM_GPU_UNSUPPORTED);
        assert_non_null(strstr(problem.text.message, chips[i]));
    }
}

int main(int argc, char **argv)
{
    struct problem problem;
    if (!dlopen("libcuda.so.1", RTLD_LAZY) && CUDA_VERSION >= 13020) {
        puts("skipped the chips' counters: this libcupti crashes where there is no libcuda");
        return 77;
    }
    if (!vendor_open_cupti(&vendor, argc > 1 ? argv[1] : CUPTI_LIBRARY, &problem)) {
        printf("skipped the chips' counters: %s\n", problem.text.message);
        return 77;
    }
    version = vendor.cupti_version;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opening_takes_little_memory_and_is_refused_only_before_12_9),
        cmocka_unit_test(turing_and_a100_count_all_traffic_by_their_clock),
        cmocka_unit_test(other_ampere_and_ada_count_all_traffic_by_time),
        cmocka_unit_test(hopper_counts_loads_and_stores),
        cmocka_unit_test(blackwell_counts_loads_and_stores),
        cmocka_unit_test(volta_and_unknown_chips_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
