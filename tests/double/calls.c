/* Stands in for libcupti's callbacks on the driver's calls. */
#include <cupti.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "buffer.h"
#include "cupti_double.h"

#define MOST_IDS 1024

static _Atomic CUpti_CallbackFunc callback;
static void *callback_data;
static atomic_bool is_enabled[2][MOST_IDS];

static void tell(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *details)
{
    CUpti_CallbackFunc function = callback;
    if (function && is_enabled[domain == CUPTI_CB_DOMAIN_RESOURCE][id])
        function(callback_data, domain, id, details);
}

static void tell_of_resource(CUpti_CallbackId id, const struct double_call *call)
{
    struct buffer cubin = {0};
    if (!getenv("DOUBLE_CUBIN") || buffer_read_file(&cubin, getenv("DOUBLE_CUBIN"), 1 << 24) != 0)
        buffer_append_text(&cubin, "cubin");
    CUpti_ModuleResourceData module = {.cubinSize = cubin.length, .pCubin = cubin.data};
    CUpti_ResourceData resource = {.context = DOUBLE_CONTEXT(call->device),
                                   .resourceDescriptor = &module};
    tell(CUPTI_CB_DOMAIN_RESOURCE, id, &resource);
    buffer_free(&cubin);
}

static void tell_of_call(CUpti_CallbackId id, const struct double_call *call, bool is_over)
{
    cuLaunchKernel_params launch = {NULL, 1, 1, 1, call->threads, 1, 1, 0, NULL, NULL, NULL};
    CUresult result = call->fails ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    CUpti_CallbackData data = {.callbackSite = is_over ? CUPTI_API_EXIT : CUPTI_API_ENTER,
                               .functionParams = call->parameters ? call->parameters : &launch,
                               .functionReturnValue = &result,
                               .symbolName = call->symbol,
                               .context = DOUBLE_CONTEXT(call->device)};
    tell(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

static void make_call(const struct double_call *call)
{
    static const CUpti_CallbackId ids[] = {
        [CALL_LAUNCH] = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
        [CALL_BEGIN_CAPTURE] = CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,
        [CALL_END_CAPTURE] = CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
        [CALL_LAUNCH_GRAPH] = CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
        [CALL_MAKE_CONTEXT] = CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
        [CALL_END_CONTEXT] = CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        [CALL_LOAD_MODULE] = CUPTI_CBID_RESOURCE_MODULE_LOADED,
        [CALL_MAKE_EVENT] = CUPTI_DRIVER_TRACE_CBID_cuEventCreate,
        [CALL_RECORD_EVENT] = CUPTI_DRIVER_TRACE_CBID_cuEventRecord,
        [CALL_READ_TIME] = CUPTI_DRIVER_TRACE_CBID_cuEventElapsedTime,
    };
    bool is_resource = call->kind >= CALL_MAKE_CONTEXT && !call->parameters;
    if (is_resource)
        tell_of_resource(ids[call->kind], call);
    else
        tell_of_call(ids[call->kind], call, false);
    if (!call->fails) {
        double_ranges_note(call);
        double_sass_note(call);
    }
    if (!is_resource)
        tell_of_call(ids[call->kind], call, true);
}

static void tell_of_count(void)
{
    tell_of_call(CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount, &(struct double_call){0}, true);
}

void double_calls_subscribe(CUpti_CallbackFunc function, void *data)
{
    for (size_t id = 0; id < MOST_IDS; id++)
        is_enabled[0][id] = is_enabled[1][id] = false;
    if (function && data)
        callback_data = data;
    callback = function;
    double_set_caller(make_call);
    double_set_count_listener(tell_of_count);
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    MAYBE_FAIL();
    (void)subscriber;
    double_require(id < MOST_IDS, "an unknown callback");
    is_enabled[domain == CUPTI_CB_DOMAIN_RESOURCE][id] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain)
{
    MAYBE_FAIL();
    (void)subscriber;
    for (size_t id = 0; id < MOST_IDS; id++)
        is_enabled[domain == CUPTI_CB_DOMAIN_RESOURCE][id] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device)
{
    MAYBE_FAIL();
    *device = (uint32_t)((char *)context - double_contexts);
    return CUPTI_SUCCESS;
}
