#include <cuda.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "buffer.h"
#include "call_gate.h"
#include "call_gate_shortcut.h"
#include "times.h"
#include "unit.h"

static atomic_int calls_under_way, shortcuts;
static atomic_bool is_over;

static void call(enum call_kind kind, void *first_argument, CUresult result)
{
    struct gate_thread *thread = call_gate_enter(kind);
    calls_under_way++;
    sched_yield();
    calls_under_way--;
    call_gate_leave(thread, kind, first_argument, (int)result);
}

static void launch(void)
{
    struct gate_thread *thread = call_gate_take_shortcut();
    if (!thread) {
        call(CALL_LAUNCH, NULL, CUDA_SUCCESS);
        return;
    }
    shortcuts++;
    calls_under_way++;
    sched_yield();
    calls_under_way--;
    call_gate_end_shortcut(thread);
}

static void *launch_until_over(void *count)
{
    for (; !is_over; ++*(uint64_t *)count)
        launch();
    return NULL;
}

static void once_nobody_is_inside_a_closed_gate_no_call_runs(void **state)
{
    (void)state;
    pthread_t threads[4];
    uint64_t counts[COUNT_OF(threads)] = {0}, launches = 0;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, launch_until_over, &counts[i]), 0);
    while (shortcuts == 0)
        sched_yield();
    for (int round = 0; round < 300; round++) {
        while (call_gate_summary().launches == launches)
            sched_yield();
        assert_true(call_gate_await_launches(MINUTE_NS)); /* though new ones keep coming */
        assert_true(call_gate_close());
        while (call_gate_summary().is_inside)
            sched_yield();
        launches = call_gate_summary().launches;
        sched_yield();
        assert_int_equal(calls_under_way, 0);
        assert_int_equal(call_gate_summary().launches, launches);
        call_gate_open();
    }
    is_over = true;
    for (size_t i = launches = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
        launches += counts[i];
    }
    assert_int_equal(call_gate_summary().launches, launches);
}

static void a_launch_under_way_is_awaited_and_a_wait_is_not(void **state)
{
    (void)state;
    const enum call_kind kinds[] = {CALL_LAUNCH, CALL_GRAPH_LAUNCH, CALL_WAIT};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct gate_thread *thread = call_gate_enter(kinds[i]);
        assert_int_equal(call_gate_await_launches(MILLISECOND_NS), kinds[i] == CALL_WAIT);
        call_gate_leave(thread, kinds[i], NULL, CUDA_SUCCESS);
        assert_true(call_gate_await_launches(0));
    }
}

static void a_capture_lasts_until_a_call_has_surely_ended_it(void **state)
{
    (void)state;
    call(CALL_CAPTURE_BEGIN, NULL, CUDA_ERROR_INVALID_VALUE);
    assert_false(call_gate_summary().is_capturing);
    call(CALL_CAPTURE_BEGIN, NULL, CUDA_SUCCESS);
    call(CALL_CAPTURE_END, NULL, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    assert_true(call_gate_summary().is_capturing);
    call(CALL_CAPTURE_END, NULL, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    assert_false(call_gate_summary().is_capturing);
}

static void contexts_are_followed_until_there_are_too_many(void **state)
{
    (void)state;
    char made[CALL_GATE_MAX_CONTEXTS + 2];
    void *found[CALL_GATE_MAX_CONTEXTS];
    for (size_t i = 0; i < CALL_GATE_MAX_CONTEXTS; i++)
        call(CALL_CONTEXT_CREATE, &(void *){&made[i]}, CUDA_SUCCESS);
    call(CALL_CONTEXT_DESTROY, &made[0], CUDA_SUCCESS);
    assert_int_equal(call_gate_contexts(found), CALL_GATE_MAX_CONTEXTS - 1);
    assert_ptr_equal(found[0], &made[1]);
    for (size_t i = CALL_GATE_MAX_CONTEXTS; i < COUNT_OF(made); i++) {
        assert_false(call_gate_summary().is_incomplete);
        call(CALL_CONTEXT_CREATE, &(void *){&made[i]}, CUDA_SUCCESS);
    }
    assert_true(call_gate_summary().is_incomplete);
}

int main(void)
{
    if (!call_gate_init()) {
        print_message("skipped the gate: this kernel has no membarrier\n");
        return 77;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(once_nobody_is_inside_a_closed_gate_no_call_runs),
        cmocka_unit_test(a_launch_under_way_is_awaited_and_a_wait_is_not),
        cmocka_unit_test(a_capture_lasts_until_a_call_has_surely_ended_it),
        cmocka_unit_test(contexts_are_followed_until_there_are_too_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
