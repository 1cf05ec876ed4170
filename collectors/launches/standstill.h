/* Finds a moment at which CUPTI can attach or detach, and holds the job there.
 *
 * Both wait for the GPU while they block launches, which deadlocks a kernel that waits for a later
 * one, and both can crash a thread that is inside a call. At a standstill neither can happen: the
 * gate is closed, no thread is inside a call, no stream is being captured, and every context has
 * finished its work. Each of those is checked with the gate closed, so none rests on timing. */
#ifndef BANKWATCH_STANDSTILL_H
#define BANKWATCH_STANDSTILL_H

#include "stop_signal.h"
#include "vendor.h"

/* Looks for up to `patience_ns`, or until `stop`. On success the caller must call_gate_open soon. A
 * try that fails holds the job's calls for 8 ms at most. */
bool standstill_reach(const struct vendor *vendor, struct stop_signal *stop, int64_t patience_ns);

/* Whether all work that is queued in `context` finishes within `patience_ns`. It leaves the gate
 * alone, and must not be called during a capture. */
bool standstill_work_finishes(const struct vendor *vendor, CUcontext context, int64_t patience_ns);

#endif
