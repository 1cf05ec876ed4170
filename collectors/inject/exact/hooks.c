#include "hooks.h"

#include <cupti.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "device.h"
#include "hash.h"

#define KNOWN_FUNCTIONS 4096
#define CBID_EVENT_ELAPSED_TIME_V2 780 /* from CUDA 12.8 on */

#define DRIVER(name) CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name
#define RESOURCE(name) CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_##name

static const struct point {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    enum hook_event event;
    bool has_config; /* its parameters are cuLaunchKernelEx's; the others begin as cuLaunchKernel's
                      */
} points[] = {
    {DRIVER(cuLaunchKernel), HOOK_LAUNCHING, false},
    {DRIVER(cuLaunchKernel_ptsz), HOOK_LAUNCHING, false},
    {DRIVER(cuLaunchCooperativeKernel), HOOK_LAUNCHING, false},
    {DRIVER(cuLaunchCooperativeKernel_ptsz), HOOK_LAUNCHING, false},
    {DRIVER(cuLaunchKernelEx), HOOK_LAUNCHING, true},
    {DRIVER(cuLaunchKernelEx_ptsz), HOOK_LAUNCHING, true},
    {DRIVER(cuStreamBeginCapture), HOOK_CAPTURE_BEGINNING, false},
    {DRIVER(cuStreamBeginCapture_ptsz), HOOK_CAPTURE_BEGINNING, false},
    {DRIVER(cuStreamBeginCapture_v2), HOOK_CAPTURE_BEGINNING, false},
    {DRIVER(cuStreamBeginCapture_v2_ptsz), HOOK_CAPTURE_BEGINNING, false},
    {DRIVER(cuStreamBeginCaptureToGraph), HOOK_CAPTURE_BEGINNING, false},
    {DRIVER(cuStreamBeginCaptureToGraph_ptsz), HOOK_CAPTURE_BEGINNING, false},
    {DRIVER(cuStreamEndCapture), HOOK_CAPTURE_OVER, false},
    {DRIVER(cuStreamEndCapture_ptsz), HOOK_CAPTURE_OVER, false},
    {DRIVER(cuGraphLaunch), HOOK_GRAPH_LAUNCHING, false},
    {DRIVER(cuGraphLaunch_ptsz), HOOK_GRAPH_LAUNCHING, false},
    {DRIVER(cuEventCreate), HOOK_EVENT_MADE, false},
    {DRIVER(cuEventRecord), HOOK_EVENT_RECORDING, false},
    {DRIVER(cuEventRecord_ptsz), HOOK_EVENT_RECORDING, false},
    {DRIVER(cuEventRecordWithFlags), HOOK_EVENT_RECORDING, false},
    {DRIVER(cuEventRecordWithFlags_ptsz), HOOK_EVENT_RECORDING, false},
    {DRIVER(cuEventElapsedTime), HOOK_TIME_READ, false},
    {CUPTI_CB_DOMAIN_DRIVER_API, CBID_EVENT_ELAPSED_TIME_V2, HOOK_TIME_READ, false},
    {RESOURCE(CONTEXT_CREATED), HOOK_CONTEXT_MADE, false},
    {RESOURCE(CONTEXT_DESTROY_STARTING), HOOK_CONTEXT_ENDING, false},
    {RESOURCE(MODULE_LOADED), HOOK_MODULE_LOADED, false},
};

/* `kernel` comes with the dynamic part of its shared memory. */
static void add_resources(const struct vendor *vendor, CUfunction function,
                          struct batch_kernel *kernel)
{
    int value;
    if (device_kernel_attribute(vendor, function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &value))
        kernel->shared_bytes += value;
    else
        kernel->shared_bytes = NOT_MEASURED;
    if (device_kernel_attribute(vendor, function, CU_FUNC_ATTRIBUTE_NUM_REGS, &value))
        kernel->registers = value;
    kernel->has_local_bytes =
        device_kernel_attribute(vendor, function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &value);
    kernel->local_bytes = kernel->has_local_bytes ? value : 0;
}

struct loading {
    const struct vendor *vendor;
    CUcontext context;
    CUfunction function;
};

static void *load_function(void *argument)
{
    struct loading *loading = argument;
    if (loading->vendor->cuCtxPushCurrent_v2(loading->context) == CUDA_SUCCESS) {
        device_kernel_attribute(loading->vendor, loading->function, CU_FUNC_ATTRIBUTE_NUM_REGS,
                                &(int){0});
        loading->vendor->cuCtxPopCurrent_v2(&loading->context);
    }
    return NULL;
}

/* Asking about a kernel loads its module. CUPTI tells of that unless it happens in a callback, so
 * the first time, another thread asks. */
static void load_in_sight(const struct vendor *vendor, CUcontext context, CUfunction function)
{
    static _Atomic CUfunction known[KNOWN_FUNCTIONS];
    struct loading loading = {vendor, context, function};
    pthread_t thread;
    if (atomic_exchange(&known[hash_mix((uintptr_t)function) % KNOWN_FUNCTIONS], function) !=
            function &&
        pthread_create(&thread, NULL, load_function, &loading) == 0)
        pthread_join(thread, NULL);
}

#define SHAPE_OF(launch)                                                                           \
    (struct batch_kernel)                                                                          \
    {                                                                                              \
        .grid = {(launch)->gridDimX, (launch)->gridDimY, (launch)->gridDimZ},                      \
        .block = {(launch)->blockDimX, (launch)->blockDimY, (launch)->blockDimZ},                  \
        .shared_bytes = (launch)->sharedMemBytes                                                   \
    }

static void read_launch(const struct hooks *hooks, const struct point *point,
                        const CUpti_CallbackData *call, struct hook *hook)
{
    const cuLaunchKernel_params *plain = call->functionParams;
    const cuLaunchKernelEx_params *extended = call->functionParams;
    struct batch_kernel *kernel = &hook->kernel;
    if (!point->has_config)
        *kernel = SHAPE_OF(plain);
    else if (extended->config)
        *kernel = SHAPE_OF(extended->config);
    hook->function = point->has_config ? extended->f : plain->f;
    if (!hooks->is_patching && hook->event == HOOK_LAUNCHING)
        load_in_sight(hooks->vendor, call->context, hook->function);
    if (hooks->is_patching == (hook->event == HOOK_LAUNCHED))
        add_resources(hooks->vendor, hook->function, kernel);
    else
        kernel->shared_bytes = NOT_MEASURED;
    kernel->symbol = call->symbolName && *call->symbolName ? call->symbolName : "(unnamed)";
    kernel->represents = NAN;
}

/* Each kind of call begins its parameters alike in all its versions. */
static bool read_event_call(const CUpti_CallbackData *call, struct hook *hook)
{
    const cuEventCreate_params *made = call->functionParams;
    const cuEventElapsedTime_params *read = call->functionParams;
    if (hook->event == HOOK_EVENT_RECORDING) {
        hook->events[0] = ((const cuEventRecord_params *)call->functionParams)->hEvent;
        return call->callbackSite == CUPTI_API_ENTER;
    }
    if (call->callbackSite == CUPTI_API_ENTER ||
        *(const CUresult *)call->functionReturnValue != CUDA_SUCCESS)
        return false;
    if (hook->event == HOOK_EVENT_MADE) {
        hook->events[0] = *made->phEvent;
        hook->is_timing = !(made->Flags & CU_EVENT_DISABLE_TIMING);
    } else {
        hook->events[0] = read->hStart;
        hook->events[1] = read->hEnd;
        hook->reading_ms = read->pMilliseconds;
    }
    return true;
}

/* False where this end of the call is no event. */
static bool read_call(const struct hooks *hooks, const struct point *point,
                      const CUpti_CallbackData *call, struct hook *hook)
{
    hook->context = call->context;
    if (point->event >= HOOK_EVENT_MADE)
        return read_event_call(call, hook);
    if (call->callbackSite == CUPTI_API_ENTER) {
        if (point->event == HOOK_LAUNCHING)
            read_launch(hooks, point, call, hook);
        return point->event != HOOK_CAPTURE_OVER;
    }
    bool has_failed = *(const CUresult *)call->functionReturnValue != CUDA_SUCCESS;
    if (point->event == HOOK_LAUNCHING) {
        hook->event = has_failed ? HOOK_LAUNCH_FAILED : HOOK_LAUNCHED;
        if (!has_failed)
            read_launch(hooks, point, call, hook);
        return true;
    }
    hook->event = HOOK_CAPTURE_OVER;
    return point->event == HOOK_CAPTURE_OVER ||
           (point->event == HOOK_CAPTURE_BEGINNING && has_failed);
}

static void read_resource(const CUpti_ResourceData *resource, struct hook *hook)
{
    const CUpti_ModuleResourceData *module = resource->resourceDescriptor;
    hook->context = resource->context;
    if (hook->event == HOOK_MODULE_LOADED && module) {
        hook->cubin = module->pCubin;
        hook->cubin_bytes = module->cubinSize;
    }
}

static void CUPTIAPI on_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *details)
{
    const struct hooks *hooks = data;
    for (const struct point *point = points; point < points + COUNT_OF(points); point++) {
        if (point->domain != domain || point->id != id)
            continue;
        struct hook hook = {.event = point->event};
        if (domain == CUPTI_CB_DOMAIN_RESOURCE)
            read_resource(details, &hook);
        else if (!read_call(hooks, point, details, &hook))
            return;
        hooks->listen(hooks->listener, &hook);
    }
}

/* CUPTI 13.0 patches only each thread's first kernel, unless whole domains are enabled. */
static bool enable_points(const struct hooks *hooks, struct problem *problem)
{
    if (hooks->is_patching)
        return CUPTI_CALL(hooks->vendor, problem, cuptiEnableDomain, 1, hooks->subscriber,
                          CUPTI_CB_DOMAIN_RESOURCE) &&
               CUPTI_CALL(hooks->vendor, problem, cuptiEnableDomain, 1, hooks->subscriber,
                          CUPTI_CB_DOMAIN_DRIVER_API);
    for (size_t i = 0; i < COUNT_OF(points); i++)
        if ((points[i].id != CBID_EVENT_ELAPSED_TIME_V2 ||
             hooks->vendor->cupti_version > VENDOR_CUPTI_12_6) &&
            !CUPTI_CALL(hooks->vendor, problem, cuptiEnableCallback, 1, hooks->subscriber,
                        points[i].domain, points[i].id))
            return false;
    return true;
}

bool hooks_install(struct hooks *hooks, struct problem *problem)
{
    if (!CUPTI_CALL(hooks->vendor, problem, cuptiSubscribe, &hooks->subscriber, on_callback, hooks))
        return false;
    if (enable_points(hooks, problem))
        return true;
    hooks_remove(hooks);
    return false;
}

void hooks_remove(struct hooks *hooks)
{
    hooks->vendor->cuptiUnsubscribe(hooks->subscriber);
}
