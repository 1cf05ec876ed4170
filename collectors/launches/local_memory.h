/* Each kernel's local memory, which is where registers are spilled to.
 *
 * CUPTI's records give 0 for it, whatever the kernel uses. So the driver is asked at the end of a
 * trace's first launches, on the job's own thread, where the kernel is sure to be loaded. Kernels
 * that only graphs launch stay unknown. */
#ifndef BANKWATCH_LOCAL_MEMORY_H
#define BANKWATCH_LOCAL_MEMORY_H

#include "trace.h"
#include "vendor.h"

/* Call it as a trace begins. The subscriber must pass its driver callbacks to the next. */
void local_memory_watch(const struct vendor *vendor, CUpti_SubscriberHandle subscriber);
void local_memory_note_call(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* Gives the trace's kernels what is known. */
void local_memory_fill_in(struct trace *trace);

#endif
