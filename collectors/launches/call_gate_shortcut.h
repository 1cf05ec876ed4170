/* The short way through call_gate.h, for the kernel launches of the thread that makes most.
 *
 * Between two launches the driver pushes the gate's code and data out of the processor's first
 * cache, so a launch pays for each cache line that the gate touches. This way is inlined, and
 * needs no thread-local storage. Only call_gate.c and the hooks use this header. */
#ifndef BANKWATCH_CALL_GATE_SHORTCUT_H
#define BANKWATCH_CALL_GATE_SHORTCUT_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "call_kind.h"

#define CACHE_LINE_BYTES 64
#define LOAD(place) atomic_load_explicit(&(place), memory_order_acquire)
#define STORE(place, value) atomic_store_explicit(&(place), value, memory_order_release)

/* Only its own thread writes to it. It is never freed: a later thread takes it over. */
struct gate_thread {
    _Alignas(CACHE_LINE_BYTES) _Atomic enum call_kind inside;
    _Atomic uint64_t launches, graph_launches;
    void *_Atomic owner; /* that thread's thread pointer; NULL while the record is free */
    struct gate_thread *next;
};

enum {
    OPEN,
    CLOSED,
    CLOSING_AFTER_WAIT, /* still open */
};

extern __attribute__((visibility("hidden"))) struct gate_front {
    atomic_int state; /* a futex */
    struct gate_thread *_Atomic launcher;
} call_gate_front;

/* NULL if the launch must take the long way. Otherwise call_gate_end_shortcut follows it. */
static inline struct gate_thread *call_gate_take_shortcut(void)
{
    struct gate_thread *thread = LOAD(call_gate_front.launcher);
    if (!thread || LOAD(thread->owner) != __builtin_thread_pointer() ||
        LOAD(thread->inside) != CALL_NONE)
        return NULL;
    STORE(thread->inside, CALL_LAUNCH);
    atomic_signal_fence(memory_order_seq_cst); /* call_gate_close makes a real fence of it */
    if (LOAD(call_gate_front.state) == CLOSED) {
        STORE(thread->inside, CALL_NONE);
        return NULL;
    }
    STORE(thread->launches, LOAD(thread->launches) + 1);
    return thread;
}

static inline void call_gate_end_shortcut(struct gate_thread *thread)
{
    STORE(thread->inside, CALL_NONE);
}

#endif
