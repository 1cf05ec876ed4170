#include "standstill.h"

#include "call_gate.h"
#include "times.h"

#define LONGEST_HOLD_NS (8 * MILLISECOND_NS)
#define POLL_NS (100 * MICROSECOND_NS)
#define BETWEEN_TRIES_NS (4 * MILLISECOND_NS)

/* Tries may hold the job for this long in all, and for a hundredth of the time since the first.
 * Those that follow the job's own wait for the GPU, which is the best chance, may take twice that.
 */
#define HOLDS_NS (2 * LONGEST_HOLD_NS)

struct search {
    const struct vendor *vendor;
    struct stop_signal *stop;
    int64_t until_ns; /* monotonic */
};

/* With the gate closed. Returns whether to look again. */
static bool pause_briefly(const struct search *search)
{
    return call_gate_held_ns() < LONGEST_HOLD_NS && time_monotonic_ns() < search->until_ns &&
           !stop_signal_wait(search->stop, POLL_NS);
}

/* Asks through an event, since a synchronisation could not be given up. */
static bool finishes_work(const struct search *search, CUcontext context)
{
    const struct vendor *vendor = search->vendor;
    CUevent event;
    if (vendor->cuCtxPushCurrent_v2(context) != CUDA_SUCCESS)
        return false;
    CUresult result = vendor->cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS) {
        result = vendor->cuCtxRecordEvent(context, event);
        if (result == CUDA_SUCCESS)
            while ((result = vendor->cuEventQuery(event)) == CUDA_ERROR_NOT_READY &&
                   pause_briefly(search))
                continue;
        vendor->cuEventDestroy_v2(event);
    }
    vendor->cuCtxPopCurrent_v2(&context);
    return result == CUDA_SUCCESS;
}

bool standstill_work_finishes(const struct vendor *vendor, CUcontext context, int64_t patience_ns)
{
    struct stop_signal never;
    return vendor->has_detaching_functions && stop_signal_init(&never) &&
           finishes_work(&(struct search){vendor, &never, time_monotonic_ns() + patience_ns},
                         context);
}

static bool primary_finishes_work(const struct search *search, int ordinal)
{
    const struct vendor *vendor = search->vendor;
    CUdevice device;
    CUcontext context;
    unsigned flags;
    int is_active;
    if (vendor->cuDeviceGet(&device, ordinal) != CUDA_SUCCESS ||
        vendor->cuDevicePrimaryCtxGetState(device, &flags, &is_active) != CUDA_SUCCESS)
        return false;
    if (!is_active)
        return true;
    if (vendor->cuDevicePrimaryCtxRetain(&context, device) != CUDA_SUCCESS)
        return false;
    bool has_finished = finishes_work(search, context);
    vendor->cuDevicePrimaryCtxRelease_v2(device);
    return has_finished;
}

static bool all_work_finishes(const struct search *search)
{
    void *contexts[CALL_GATE_MAX_CONTEXTS];
    int count;
    bool has_finished = search->vendor->cuDeviceGetCount(&count) == CUDA_SUCCESS;
    for (int ordinal = 0; has_finished && ordinal < count; ordinal++)
        has_finished = primary_finishes_work(search, ordinal);
    for (size_t i = call_gate_contexts(contexts); has_finished && i-- > 0;)
        has_finished = finishes_work(search, contexts[i]);
    return has_finished;
}

/* With the gate closed. Recording an event on a whole context would break a capture. */
static bool comes_to_rest(const struct search *search)
{
    struct call_summary calls;
    while ((calls = call_gate_summary()).is_inside)
        if (!pause_briefly(search))
            return false;
    return !calls.is_capturing && all_work_finishes(search) && !call_gate_summary().is_incomplete;
}

bool standstill_reach(const struct vendor *vendor, struct stop_signal *stop, int64_t patience_ns)
{
    int64_t began_ns = time_monotonic_ns(), held_ns = 0;
    struct search search = {vendor, stop, began_ns + patience_ns};
    do {
        int64_t allowed_ns = HOLDS_NS + (time_monotonic_ns() - began_ns) / 100;
        struct call_summary calls = call_gate_summary();
        if (calls.is_incomplete)
            return false;
        if (calls.is_capturing || held_ns >= 2 * allowed_ns) {
            stop_signal_wait(stop, BETWEEN_TRIES_NS);
        } else if (call_gate_close_after_wait(BETWEEN_TRIES_NS) || held_ns < allowed_ns) {
            if (!call_gate_close())
                return false;
            if (comes_to_rest(&search))
                return true;
            held_ns += call_gate_held_ns();
            call_gate_open();
        }
    } while (time_monotonic_ns() < search.until_ns && !stop_signal_wait(stop, 0));
    return false;
}
