#include "call_gate.h"

#include <cuda.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "call_gate_shortcut.h"
#include "fork_gate.h"
#include "times.h"

/* The gate is closed for milliseconds. Should whoever closed it hang, the job still goes on. */
#define LONGEST_HOLD_NS (2 * SECOND_NS)

/* A thread gets the shortcut after so many launches without it. */
#define LAUNCHES_FOR_SHORTCUT 1024

struct gate_front call_gate_front;

static struct {
    _Atomic int64_t held_since_ns;
    struct gate_thread *_Atomic threads;
    pthread_key_t ending; /* tells of a thread's end */
    atomic_int captures;
    void *_Atomic contexts[CALL_GATE_MAX_CONTEXTS];
    atomic_bool is_incomplete;
    atomic_size_t wait_count; /* CALL_GATE_MAX_WAITS or more while none is noted */
    _Atomic int64_t wait_ends_ns[CALL_GATE_MAX_WAITS];
} gate;

static _Thread_local struct gate_thread *this_thread;
static _Thread_local bool has_closed; /* the gate, which lets it pass */

static void release_thread(void *record)
{
    struct gate_thread *thread = record;
    this_thread = NULL;
    STORE(thread->inside, CALL_NONE); /* it may have been cancelled in a call */
    thread->owner = NULL;
}

static struct gate_thread *find_free_thread(void)
{
    void *self = __builtin_thread_pointer();
    for (struct gate_thread *thread = gate.threads; thread; thread = thread->next)
        if (!thread->owner && atomic_compare_exchange_strong(&thread->owner, &(void *){NULL}, self))
            return thread;
    struct gate_thread *thread = aligned_alloc(CACHE_LINE_BYTES, sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (struct gate_thread){.owner = self, .next = gate.threads};
    while (!atomic_compare_exchange_weak(&gate.threads, &thread->next, thread))
        continue;
    return thread;
}

__attribute__((noinline)) static struct gate_thread *register_thread(void)
{
    this_thread = find_free_thread();
    if (this_thread)
        pthread_setspecific(gate.ending, this_thread);
    else
        gate.is_incomplete = true;
    return this_thread;
}

static void open_in_child(void)
{
    call_gate_front.state = OPEN;
}

bool call_gate_init(void)
{
    gate.wait_count = CALL_GATE_MAX_WAITS;
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
           pthread_key_create(&gate.ending, release_thread) == 0 &&
           pthread_atfork(NULL, NULL, open_in_child) == 0;
}

/* For less than a second. */
static void sleep_while(int state, int64_t limit_ns)
{
    syscall(SYS_futex, &call_gate_front.state, FUTEX_WAIT_PRIVATE, state,
            &(struct timespec){.tv_nsec = limit_ns}, NULL, 0);
}

static void wake_sleepers(void)
{
    syscall(SYS_futex, &call_gate_front.state, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static bool enters(struct gate_thread *thread, enum call_kind kind)
{
    STORE(thread->inside, kind);
    atomic_signal_fence(memory_order_seq_cst); /* call_gate_close makes a real fence of it */
    return LOAD(call_gate_front.state) != CLOSED || has_closed;
}

__attribute__((noinline)) static void wait_and_enter(struct gate_thread *thread,
                                                     enum call_kind kind)
{
    int error = errno;
    do {
        int64_t now_ns = time_monotonic_ns(), since_ns = 0;
        STORE(thread->inside, CALL_NONE);
        if (!atomic_compare_exchange_strong(&gate.held_since_ns, &since_ns, now_ns) &&
            now_ns - since_ns > LONGEST_HOLD_NS) {
            gate.is_incomplete = true;
            call_gate_front.state = OPEN;
        }
        sleep_while(CLOSED, SECOND_NS / 10);
    } while (!enters(thread, kind));
    errno = error;
}

static bool is_launch(enum call_kind kind)
{
    return kind == CALL_LAUNCH || kind == CALL_GRAPH_LAUNCH;
}

struct gate_thread *call_gate_enter(enum call_kind kind)
{
    struct gate_thread *thread = this_thread ? this_thread : register_thread();
    if (!thread || LOAD(thread->inside) != CALL_NONE)
        return NULL; /* a call within a call, as from a profiler's callback */
    if (!enters(thread, kind))
        wait_and_enter(thread, kind);
    if (is_launch(kind))
        STORE(thread->launches, LOAD(thread->launches) + 1);
    if (kind == CALL_GRAPH_LAUNCH)
        STORE(thread->graph_launches, LOAD(thread->graph_launches) + 1);
    if (kind == CALL_LAUNCH && LOAD(thread->launches) % LAUNCHES_FOR_SHORTCUT == 0)
        STORE(call_gate_front.launcher, thread);
    return thread;
}

static bool replace_context(void *old, void *new)
{
    for (size_t i = 0; i < CALL_GATE_MAX_CONTEXTS; i++)
        if (atomic_compare_exchange_strong(&gate.contexts[i], &(void *){old}, new))
            return true;
    return false;
}

static void note_wait(void)
{
    size_t index = LOAD(gate.wait_count) < CALL_GATE_MAX_WAITS ? gate.wait_count++ : SIZE_MAX;
    if (index < CALL_GATE_MAX_WAITS)
        gate.wait_ends_ns[index] = time_now_ns();
}

/* These errors end a capture too. After any other it may still be under way. */
static bool has_ended_capture(int result)
{
    return result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
           result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

__attribute__((noinline)) static void note_outcome(enum call_kind kind, void *first_argument,
                                                   int result)
{
    if (kind == CALL_CAPTURE_END)
        gate.captures -= has_ended_capture(result);
    else if (result != CUDA_SUCCESS)
        return;
    else if (kind == CALL_WAIT)
        note_wait();
    else if (kind == CALL_CAPTURE_BEGIN)
        gate.captures++;
    else if (kind == CALL_CONTEXT_DESTROY)
        replace_context(first_argument, NULL);
    else if (kind == CALL_CONTEXT_CREATE && !replace_context(NULL, *(void **)first_argument))
        gate.is_incomplete = true;
}

void call_gate_leave(struct gate_thread *thread, enum call_kind kind, void *first_argument,
                     int result)
{
    if (!thread)
        return;
    if (kind >= CALL_WAIT)
        note_outcome(kind, first_argument, result);
    STORE(thread->inside, CALL_NONE);
    if (kind == CALL_WAIT && LOAD(call_gate_front.state) == CLOSING_AFTER_WAIT &&
        !call_gate_summary().is_inside &&
        atomic_compare_exchange_strong(&call_gate_front.state, &(int){CLOSING_AFTER_WAIT}, CLOSED))
        wake_sleepers();
}

struct call_summary call_gate_summary(void)
{
    struct call_summary summary = {0};
    for (struct gate_thread *thread = gate.threads; thread; thread = thread->next) {
        summary.is_inside |= thread->inside != CALL_NONE;
        summary.launches += thread->launches;
        summary.graph_launches += thread->graph_launches;
    }
    summary.is_capturing = gate.captures != 0;
    summary.is_incomplete = gate.is_incomplete;
    return summary;
}

size_t call_gate_contexts(void *contexts[CALL_GATE_MAX_CONTEXTS])
{
    size_t count = 0;
    for (size_t i = 0; i < CALL_GATE_MAX_CONTEXTS; i++)
        if (gate.contexts[i])
            contexts[count++] = gate.contexts[i];
    return count;
}

bool call_gate_close_after_wait(int64_t patience_ns)
{
    gate.held_since_ns = 0;
    call_gate_front.state = CLOSING_AFTER_WAIT;
    sleep_while(CLOSING_AFTER_WAIT, patience_ns);
    return !atomic_compare_exchange_strong(&call_gate_front.state, &(int){CLOSING_AFTER_WAIT},
                                           OPEN);
}

/* After this, each thread has either shown that it is inside, or will see what the caller wrote. */
static bool fence_all_threads(void)
{
    return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

bool call_gate_close(void)
{
    if (call_gate_front.state != CLOSED)
        gate.held_since_ns = 0;
    call_gate_front.state = CLOSED;
    has_closed = true;
    if (fence_all_threads())
        return true;
    gate.is_incomplete = true;
    call_gate_open();
    return false;
}

void call_gate_open(void)
{
    call_gate_front.state = OPEN;
    has_closed = false;
    wake_sleepers();
}

bool call_gate_await_launches(int64_t patience_ns)
{
    int64_t until_ns = time_monotonic_ns() + patience_ns;
    fence_all_threads();
    for (struct gate_thread *thread = gate.threads; thread; thread = thread->next) {
        uint64_t launches = thread->launches;
        while (is_launch(thread->inside) && thread->launches == launches) {
            if (time_monotonic_ns() >= until_ns)
                return false;
            fork_gate_open();
            nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND_NS}, NULL);
            fork_gate_close();
        }
    }
    return true;
}

int64_t call_gate_held_ns(void)
{
    int64_t since_ns = gate.held_since_ns;
    return since_ns ? time_monotonic_ns() - since_ns : 0;
}

void call_gate_note_waits(void)
{
    for (size_t i = 0; i < CALL_GATE_MAX_WAITS; i++)
        gate.wait_ends_ns[i] = 0;
    gate.wait_count = 0;
}

void call_gate_ignore_waits(void)
{
    gate.wait_count = CALL_GATE_MAX_WAITS;
}

size_t call_gate_waits(int64_t ends_ns[CALL_GATE_MAX_WAITS])
{
    size_t count = 0;
    for (size_t i = 0; i < CALL_GATE_MAX_WAITS; i++)
        if (gate.wait_ends_ns[i])
            ends_ns[count++] = gate.wait_ends_ns[i];
    return count;
}
