/* CUPTI's callbacks on the job's own threads, as a few plain events. */
#ifndef BANKWATCH_HOOKS_H
#define BANKWATCH_HOOKS_H

#include "batch.h"
#include "vendor.h"

enum hook_event {
    HOOK_LAUNCHING,
    HOOK_LAUNCHED, /* follows each HOOK_LAUNCHING on its thread, as does the next */
    HOOK_LAUNCH_FAILED,
    HOOK_CAPTURE_BEGINNING,
    HOOK_CAPTURE_OVER, /* it has ended, or failed to begin */
    HOOK_GRAPH_LAUNCHING,
    HOOK_CONTEXT_MADE,
    HOOK_CONTEXT_ENDING,
    HOOK_MODULE_LOADED,
    HOOK_EVENT_MADE, /* from here on, they are for timers.h */
    HOOK_EVENT_RECORDING,
    HOOK_TIME_READ,
};

/* Valid until the listener returns. */
struct hook {
    enum hook_event event;
    CUcontext context;
    CUfunction function; /* this and the kernel are for HOOK_LAUNCHING and HOOK_LAUNCHED */
    struct batch_kernel kernel;
    const void *cubin; /* for HOOK_MODULE_LOADED */
    size_t cubin_bytes;
    CUevent events[2]; /* the second ends a time that is read */
    bool is_timing;    /* the event that was made */
    float *reading_ms; /* what the program is about to be given */
};

struct hooks {
    const struct vendor *vendor;
    void (*listen)(void *listener, const struct hook *hook);
    void *listener;
    /* For SASS metrics, which must see a kernel being loaded by its launch. So with this set, only
     * HOOK_LAUNCHED has a kernel's shared bytes and registers; without, only HOOK_LAUNCHING. */
    bool is_patching;
    CUpti_SubscriberHandle subscriber;
};

/* Takes CUPTI's one subscriber slot; call it before the job has a context. The struct and its
 * listener must stay for good, as a callback may still be on its way after hooks_remove. */
bool hooks_install(struct hooks *hooks, struct problem *problem);
void hooks_remove(struct hooks *hooks);

#endif
