/* The real libcuda, which answers without a GPU, if only with errors. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "buffer.h"
#include "call_gate.h"
#include "driver_hooks.h"
#include "unit.h"

static void *driver;
static int conditions;

static void count_condition(void)
{
    conditions++;
}

/* Until cuInit, each function fails. */
static int call(const char *name)
{
    int (*function)(void *, void *, void *, void *);
    void *address = dlsym(driver, name);
    assert_non_null(address);
    memcpy(&function, &address, sizeof address);
    return function(NULL, NULL, NULL, NULL);
}

static void its_calls_pass_the_gate_and_give_the_same_results(void **state)
{
    (void)state;
    const char *names[] = {"cuLaunchKernel", "cuLaunchKernelEx_ptsz", "cuGraphLaunch",
                           "cuGraphConditionalHandleCreate"};
    int results[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        results[i] = call(names[i]);
    assert_true(driver_hooks_install(driver, count_condition));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(call(names[i]), results[i]);
    struct call_summary calls = call_gate_summary();
    assert_int_equal(calls.launches, 3);
    assert_int_equal(calls.graph_launches, 1);
    assert_int_equal(conditions, 1);
    assert_false(calls.is_inside);
}

int main(void)
{
#ifdef __x86_64__
    driver = dlopen("libcuda.so.1", RTLD_LAZY);
#endif
    if (!driver) {
        puts("skipped the driver's hooks: they need libcuda, on x86-64");
        return 77;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_calls_pass_the_gate_and_give_the_same_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
