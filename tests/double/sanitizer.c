/* Stands in for NVIDIA's Sanitizer API. A launch, of one block, logs the requests that
 * DOUBLE_ADDRESSES has for its symbol; tests/data/README.md has the format. */
#include <sanitizer_callbacks.h>
#include <sanitizer_patching.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "address_log.h"
#include "buffer.h"
#include "double.h"

#define FIRST_PC UINT64_C(0x7f0000a000)

static Sanitizer_CallbackFunc callback;
static _Thread_local struct address_log *launch_log;
static bool has_patches, is_patched;
static void *allocation, *pinned; /* goes with its context */

static void note(struct address_log *log, const struct logged_request *state, char *fields)
{
    struct logged_request request = *state;
    request.pc = FIRST_PC + strtoul(fields, &fields, 10);
    request.kind = (uint32_t)strtoul(fields, &fields, 10);
    request.bytes = (uint32_t)strtoul(fields, &fields, 10);
    for (int lane = 0; lane < 32; lane++) {
        const char *address = strtok_r(lane ? NULL : fields, " ", &fields);
        request.lanes |= (uint32_t)(*address != '-') << lane;
        request.addresses[lane] = (uint32_t)strtoul(address, NULL, 10);
    }
    request.weight = log_weight_of(log->executions[request.warp][log_counter_of(request.pc)]++,
                                   request.warp, log->used);
    if (request.weight > 0 && log->used++ < LOG_CAPACITY)
        ((struct logged_request *)(log + 1))[log->used - 1] = request;
}

static void run_kernel(struct address_log *log, const char *symbol)
{
    FILE *file = fopen(getenv("DOUBLE_ADDRESSES"), "r");
    struct logged_request state = {0};
    bool is_own = false;
    double_require(file && is_patched, "a kernel is recorded that has no patches");
    for (char line[1024]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        if (*line == 'K')
            is_own = strcmp(strrchr(line, ' ') + 1, symbol) == 0;
        else if (is_own && *line == 'R')
            note(log, &state, line + 1);
        else if (is_own)
            *(*line == 'W'   ? &state.warp
              : *line == 'B' ? &state.barriers
                             : &state.value) = (uint32_t)strtoul(line + 1, NULL, 10);
    }
    fclose(file);
}

static void load_module(CUcontext context)
{
    struct buffer cubin = {0};
    buffer_append_text(&cubin, getenv("DOUBLE_CUBIN") ? "" : "no ELF file");
    if (getenv("DOUBLE_CUBIN"))
        buffer_read_file(&cubin, getenv("DOUBLE_CUBIN"), 1 << 24);
    callback(NULL, SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_LOADED,
             &(Sanitizer_ResourceModuleData){
                 .context = context, .cubinSize = cubin.length, .pCubin = cubin.data});
    buffer_free(&cubin);
}

static void make_call(const struct double_call *call)
{
    CUcontext context = DOUBLE_CONTEXT(call->device);
    Sanitizer_LaunchData launch = {.context = context,
                                   .functionName = call->symbol,
                                   .gridDim_x = 1,
                                   .gridDim_y = 1,
                                   .gridDim_z = 1,
                                   .blockDim_x = call->threads,
                                   .blockDim_y = 1,
                                   .blockDim_z = 1};
    if (call->kind == CALL_MAKE_CONTEXT) {
        load_module(context);
    } else if (call->kind == CALL_END_CONTEXT) {
        callback(NULL, SANITIZER_CB_DOMAIN_RESOURCE,
                 SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                 &(Sanitizer_ResourceContextData){.context = context});
        free(allocation);
        free(pinned); /* a context takes its pinned memory with it */
        pinned = NULL;
        has_patches = is_patched = false;
    } else if (call->kind == CALL_LAUNCH_GRAPH) {
        callback(NULL, SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CBID_GRAPHS_LAUNCH_BEGIN, NULL);
    } else if (call->kind == CALL_LAUNCH) {
        launch_log = NULL;
        callback(NULL, SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN, &launch);
        if (call->fails)
            return;
        if (launch_log)
            run_kernel(launch_log, call->symbol);
        callback(NULL, SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_END, &launch);
    }
}

/* Their parameters are named as in NVIDIA's headers, and most are of no use here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

SanitizerResult sanitizerSubscribe(Sanitizer_SubscriberHandle *subscriber,
                                   Sanitizer_CallbackFunc function, void *userdata)
{
    MAYBE_FAIL();
    callback = function;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerEnableCallback(uint32_t enable, Sanitizer_SubscriberHandle subscriber,
                                        Sanitizer_CallbackDomain domain, Sanitizer_CallbackId cbid)
{
    MAYBE_FAIL();
    double_set_caller(make_call);
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerGetResultString(SanitizerResult result, const char **str)
{
    *str = "SANITIZER_ERROR_UNKNOWN";
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerAddPatches(const void *image, CUcontext ctx)
{
    MAYBE_FAIL();
    double_require(memcmp(image, "\x50\xed\x55\xba", 4) == 0, "the patches are no fatbin");
    has_patches = true;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerPatchInstructions(const Sanitizer_InstructionId instructionId,
                                           CUmodule module, const char *deviceCallbackName)
{
    MAYBE_FAIL();
    double_require(has_patches, "the context has no patches");
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerPatchModule(CUmodule module)
{
    MAYBE_FAIL();
    is_patched = true;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerGetFunctionPcAndSize(CUmodule module, const char *functionName,
                                              uint64_t *pc, uint64_t *size)
{
    MAYBE_FAIL();
    *pc = *size = FIRST_PC;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerAlloc(CUcontext ctx, void **devPtr, size_t size)
{
    MAYBE_FAIL();
    *devPtr = allocation = malloc(size);
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerAllocHost(CUcontext ctx, void **devPtr, size_t size)
{
    MAYBE_FAIL();
    *devPtr = pinned = malloc(size);
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerMemset(void *devPtr, int value, size_t count,
                                Sanitizer_StreamHandle stream)
{
    MAYBE_FAIL();
    memset(devPtr, value, count);
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerMemcpyHostToDeviceAsync(void *dst, void *src, size_t count,
                                                 Sanitizer_StreamHandle stream)
{
    MAYBE_FAIL();
    memcpy(dst, src, count);
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerMemcpyDeviceToHost(void *dst, void *src, size_t count,
                                            Sanitizer_StreamHandle stream)
{
    MAYBE_FAIL();
    memcpy(dst, src, count);
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerSetLaunchCallbackData(Sanitizer_LaunchHandle launch, CUfunction kernel,
                                               Sanitizer_StreamHandle stream, const void *userdata)
{
    MAYBE_FAIL();
    launch_log = (struct address_log *)userdata;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerStreamSynchronize(Sanitizer_StreamHandle stream)
{
    MAYBE_FAIL();
    return SANITIZER_SUCCESS;
}

/* NOLINTEND(misc-unused-parameters) */
