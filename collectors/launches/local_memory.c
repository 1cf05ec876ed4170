#include "local_memory.h"

#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>

#include "device.h"
#include "hash.h"

/* Of each trace. A callback slows a launch, and a step seldom has more. */
#define WATCHED_LAUNCHES 2000
#define KNOWN_FUNCTIONS 1024

static const CUpti_CallbackId ids[] = {
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz};

static struct {
    const struct vendor *vendor;
    CUpti_SubscriberHandle subscriber;
    atomic_int launches;
    _Atomic CUfunction known[KNOWN_FUNCTIONS];
    pthread_mutex_t mutex; /* for the next */
    struct map bytes;      /* by symbol; NOT_MEASURED where functions of one symbol differ */
} watch = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void set_callbacks(bool is_on)
{
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        watch.vendor->cuptiEnableCallback(is_on, watch.subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                          ids[i]);
}

void local_memory_watch(const struct vendor *vendor, CUpti_SubscriberHandle subscriber)
{
    watch.vendor = vendor;
    watch.subscriber = subscriber;
    watch.launches = 0;
    set_callbacks(true);
}

static void remember(const char *symbol, int64_t local_bytes)
{
    bool is_new;
    pthread_mutex_lock(&watch.mutex);
    int64_t *bytes = watch.bytes.count < BATCH_MAX_KERNELS
                         ? map_add(&watch.bytes, MAP_TEXT(symbol), sizeof *bytes, &is_new)
                         : NULL;
    if (bytes)
        *bytes = is_new || *bytes == local_bytes ? local_bytes : NOT_MEASURED;
    pthread_mutex_unlock(&watch.mutex);
}

void local_memory_note_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    bool is_plain = id == ids[0] || id == ids[1];
    if ((!is_plain && id != ids[2] && id != ids[3]) || call->callbackSite != CUPTI_API_EXIT)
        return;
    if (++watch.launches == WATCHED_LAUNCHES)
        set_callbacks(false);
    CUfunction function = is_plain ? ((const cuLaunchKernel_params *)call->functionParams)->f
                                   : ((const cuLaunchKernelEx_params *)call->functionParams)->f;
    int bytes;
    if (*(const CUresult *)call->functionReturnValue == CUDA_SUCCESS && call->symbolName &&
        atomic_exchange(&watch.known[hash_mix((uintptr_t)function) % KNOWN_FUNCTIONS], function) !=
            function &&
        device_kernel_attribute(watch.vendor, function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &bytes))
        remember(call->symbolName, bytes);
}

void local_memory_fill_in(struct trace *trace)
{
    pthread_mutex_lock(&watch.mutex);
    for (struct batch_kernel *kernel = trace->kernels;
         kernel < trace->kernels + trace->kernel_count; kernel++) {
        const int64_t *bytes = map_find(&watch.bytes, MAP_TEXT(kernel->symbol));
        kernel->has_local_bytes = bytes && *bytes != NOT_MEASURED;
        kernel->local_bytes = kernel->has_local_bytes ? *bytes : 0;
    }
    pthread_mutex_unlock(&watch.mutex);
}
