/* A gate that the job's calls into the driver pass through.
 *
 * CUPTI may attach and detach only while the job stands still. So the collector closes the gate,
 * which holds new calls at their start, and looks whether any thread is still inside one. While it
 * is open a call costs a few plain loads and stores: the one who closes it pays for the fence.
 *
 * There is one gate to a process. driver_hooks.h sends the calls here. */
#ifndef BANKWATCH_CALL_GATE_H
#define BANKWATCH_CALL_GATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "call_kind.h"

#define CALL_GATE_MAX_CONTEXTS 64
#define CALL_GATE_MAX_WAITS 1024

/* Call once, before any call is sent here. False if the kernel lacks membarrier(2). */
bool call_gate_init(void);

/* On the job's threads, around each call. The first returns what the second needs. `result` is the
 * call's CUresult. */
struct gate_thread *call_gate_enter(enum call_kind kind);
void call_gate_leave(struct gate_thread *thread, enum call_kind kind, void *first_argument,
                     int result);

/* What the job has done and is doing. It is exact while the gate is closed and nobody is inside. */
struct call_summary {
    uint64_t launches; /* of kernels and of graphs, since the start */
    uint64_t graph_launches;
    bool is_inside; /* some thread is in a call */
    bool is_capturing;
    bool is_incomplete; /* a thread or a context could not be followed, for good */
};
struct call_summary call_gate_summary(void);

/* The CUcontexts that the job has created and not destroyed. Returns their number. */
size_t call_gate_contexts(void *contexts[CALL_GATE_MAX_CONTEXTS]);

/* Holds every other thread's next call, until call_gate_open. False leaves the gate open, and the
 * summary incomplete. Only one thread may close it. */
bool call_gate_close(void);
void call_gate_open(void);

/* Sleeps for less than a second, or until a wait for the GPU ends with no other thread in a call.
 * True means that the gate has closed right behind that wait, and call_gate_close must follow. */
bool call_gate_close_after_wait(int64_t patience_ns);

/* Waits until the launches that are under way now have returned. False if that takes too long. */
bool call_gate_await_launches(int64_t patience_ns);

/* For how long the first thread to meet the closed gate has been waiting; 0 if none has. */
int64_t call_gate_held_ns(void);

/* These start and stop noting when the job's waits for the GPU end, on the wall clock. */
void call_gate_note_waits(void);
void call_gate_ignore_waits(void);

/* Copies the first such times, and returns how many. */
size_t call_gate_waits(int64_t ends_ns[CALL_GATE_MAX_WAITS]);

#endif
