#include "addresses.h"

#include <dlfcn.h>
#include <math.h>
#include <sanitizer_callbacks.h>
#include <sanitizer_patching.h>
#include <stdlib.h>
#include <string.h>

#define MOST_CUBIN_BYTES ((size_t)1 << 30)

#define BY_HANDLE(handle) MAP_BYTES((uintptr_t){(uintptr_t)(handle)})

#define SANITIZER_FUNCTIONS(X)                                                                     \
    X(sanitizerAddPatches)                                                                         \
    X(sanitizerAlloc)                                                                              \
    X(sanitizerAllocHost)                                                                          \
    X(sanitizerEnableCallback)                                                                     \
    X(sanitizerGetFunctionPcAndSize)                                                               \
    X(sanitizerGetResultString)                                                                    \
    X(sanitizerMemcpyDeviceToHost)                                                                 \
    X(sanitizerMemcpyHostToDeviceAsync)                                                            \
    X(sanitizerMemset)                                                                             \
    X(sanitizerPatchInstructions)                                                                  \
    X(sanitizerPatchModule)                                                                        \
    X(sanitizerSetLaunchCallbackData)                                                              \
    X(sanitizerStreamSynchronize)                                                                  \
    X(sanitizerSubscribe)

/* address_patch.cu, compiled. */
__asm__(".section .rodata\n.balign 16\npatch_image: .incbin \"" PATCH_IMAGE "\"\n.previous");
extern const char patch_image[] __attribute__((visibility("hidden")));

static const struct {
    Sanitizer_InstructionId instruction;
    const char *function;
} patches[] = {
    {SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, "bankwatch_note_access"},
    {SANITIZER_INSTRUCTION_MATRIX_MEMORY_ACCESS, "bankwatch_note_matrix"},
    {SANITIZER_INSTRUCTION_MEMCPY_ASYNC, "bankwatch_note_copy"},
    {SANITIZER_INSTRUCTION_BARRIER, "bankwatch_note_barrier"},
};

static const struct {
    Sanitizer_CallbackDomain domain;
    Sanitizer_CallbackId id;
} events[] = {
    {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_LOADED},
    {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING},
    {SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN},
    {SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_END},
    {SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CBID_GRAPHS_LAUNCH_BEGIN},
};

struct context {
    bool has_patches;
    void *log, *copy;         /* on the GPU, and in the pinned memory that alone can be copied to */
    const void *recorded_for; /* the thread whose launch has the log */
};

struct module {
    struct cubin cubin;
    bool is_patched;
};

static struct {
#define MEMBER(name) __typeof__ (&(name))(name);
    SANITIZER_FUNCTIONS(MEMBER)
#undef MEMBER
    struct address_listener listener;
    pthread_mutex_t mutex; /* for all below, and for the listener */
    struct map contexts;   /* by CUcontext */
    struct map modules;    /* by CUmodule */
    struct map cubins;     /* their bytes, by how many came before */
    size_t cubin_bytes;
} recorder = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* From a launch's beginning to its end. Its address also stands for the thread. */
static _Thread_local struct recorded_launch pending;
static _Thread_local bool is_in_callback;

static bool check(SanitizerResult result, const char *function, struct problem *problem)
{
    const char *name = NULL;
    struct failure detail;
    if (result == SANITIZER_SUCCESS)
        return true;
    recorder.sanitizerGetResultString(result, &name);
    failure_set(&detail, "%s gave %s", function, name ? name : "an unknown error");
    return problem_set(problem, PROBLEM_ADDRESSES_FAILED, detail.message);
}

#define CALL(function, ...) check(recorder.function(__VA_ARGS__), #function, problem)

static bool require_memory(const void *memory, struct problem *problem)
{
    return memory || problem_set(problem, PROBLEM_ADDRESSES_FAILED, "out of memory");
}

/* Copies stay for good, as a launch that waits to be explained may outlive its module. */
static struct cubin keep_cubin(const Sanitizer_ResourceModuleData *data)
{
    bool fits = data->pCubin && recorder.cubin_bytes + data->cubinSize <= MOST_CUBIN_BYTES;
    void *copy =
        fits ? map_add(&recorder.cubins, MAP_BYTES(recorder.cubin_bytes), data->cubinSize, NULL)
             : NULL;
    if (!copy)
        return (struct cubin){0};
    recorder.cubin_bytes += data->cubinSize;
    return (struct cubin){memcpy(copy, data->pCubin, data->cubinSize), data->cubinSize};
}

static bool patch_module(const Sanitizer_ResourceModuleData *data, struct problem *problem)
{
    struct context *context =
        map_add(&recorder.contexts, BY_HANDLE(data->context), sizeof *context, NULL);
    struct module *module =
        map_add(&recorder.modules, BY_HANDLE(data->module), sizeof *module, NULL);
    if (!require_memory(context, problem) || !require_memory(module, problem))
        return false;
    context->has_patches =
        context->has_patches || CALL(sanitizerAddPatches, patch_image, data->context);
    bool is_marked = context->has_patches;
    for (size_t i = 0; is_marked && i < COUNT_OF(patches); i++)
        is_marked = CALL(sanitizerPatchInstructions, patches[i].instruction, data->module,
                         patches[i].function);
    *module =
        (struct module){keep_cubin(data), is_marked && CALL(sanitizerPatchModule, data->module)};
    return module->is_patched;
}

/* The first block and the last are often at a problem's edge, so the others are not evenly spaced
 * from them. Returns for how many blocks each stands. */
static double choose_blocks(const struct batch_kernel *kernel, uint64_t blocks[LOG_BLOCKS])
{
    static const double places[LOG_BLOCKS] = {0, 0.382, 0.787};
    double count = (double)kernel->grid[0] * (double)kernel->grid[1] * (double)kernel->grid[2];
    for (int i = 0; i < LOG_BLOCKS; i++)
        blocks[i] = count <= LOG_BLOCKS ? (uint64_t)i : (uint64_t)(places[i] * count);
    return fmax(1, count / LOG_BLOCKS);
}

static bool begin_launch(const Sanitizer_LaunchData *data, struct problem *problem)
{
    struct context *context = map_find(&recorder.contexts, BY_HANDLE(data->context));
    const struct module *module = map_find(&recorder.modules, BY_HANDLE(data->module));
    if (context && context->recorded_for == &pending) /* a launch that failed has no end */
        context->recorded_for = NULL;
    if (!context || !module || !module->is_patched || !data->functionName)
        return true;
    pending = (struct recorded_launch){
        .kernel = {.symbol = data->functionName,
                   .grid = {data->gridDim_x, data->gridDim_y, data->gridDim_z},
                   .block = {data->blockDim_x, data->blockDim_y, data->blockDim_z},
                   .shared_bytes = NOT_MEASURED,
                   .represents = NAN},
        .cubin = module->cubin,
        .device = data->device};
    if (!recorder.listener.wants(recorder.listener.context, &pending.kernel,
                                 !context->recorded_for))
        return true;
    uint64_t blocks[LOG_BLOCKS], code_bytes;
    pending.scale = choose_blocks(&pending.kernel, blocks);
    size_t log_bytes = sizeof(struct address_log) + LOG_CAPACITY * sizeof(struct logged_request);
    if (!(context->log || CALL(sanitizerAlloc, data->context, &context->log, log_bytes)) ||
        !(context->copy || CALL(sanitizerAllocHost, data->context, &context->copy, log_bytes)) ||
        !CALL(sanitizerGetFunctionPcAndSize, data->module, data->functionName, &pending.first_pc,
              &code_bytes) ||
        !CALL(sanitizerMemset, context->log, 0, sizeof(struct address_log), data->hStream) ||
        !CALL(sanitizerMemcpyHostToDeviceAsync, context->log, blocks, sizeof blocks,
              data->hStream) ||
        !CALL(sanitizerSetLaunchCallbackData, data->hLaunch, data->function, data->hStream,
              context->log))
        return false;
    context->recorded_for = &pending;
    return true;
}

/* NULL after a failure. */
static struct recorded_launch *fetch(const Sanitizer_LaunchData *data, struct address_log *on_gpu,
                                     struct address_log *log, struct problem *problem)
{
    if (!CALL(sanitizerStreamSynchronize, data->hStream) ||
        !CALL(sanitizerMemcpyDeviceToHost, log, on_gpu, sizeof *log, data->hStream))
        return NULL;
    size_t count = log->used < LOG_CAPACITY ? log->used : LOG_CAPACITY;
    size_t bytes = count * sizeof(struct logged_request);
    if (count > 0 && !CALL(sanitizerMemcpyDeviceToHost, log + 1, on_gpu + 1, bytes, data->hStream))
        return NULL;
    struct recorded_launch *launch =
        malloc(sizeof *launch + bytes + strlen(data->functionName) + 1);
    if (!require_memory(launch, problem))
        return NULL;
    *launch = pending;
    memcpy(launch->requests, log + 1, bytes);
    launch->count = count;
    launch->kernel.symbol = (char *)&launch->requests[count];
    stpcpy((char *)&launch->requests[count], data->functionName);
    for (size_t warp = 0; warp < COUNT_OF(log->executions); warp++)
        for (size_t i = 0; i < LOG_COUNTERS; i++)
            launch->executions[i] += log->executions[warp][i];
    return launch;
}

/* Other threads may launch while this one waits. */
static bool end_launch(const Sanitizer_LaunchData *data, struct problem *problem)
{
    struct context *context = map_find(&recorder.contexts, BY_HANDLE(data->context));
    if (!context || context->recorded_for != &pending)
        return true;
    void *on_gpu = context->log, *copy = context->copy;
    pthread_mutex_unlock(&recorder.mutex);
    struct recorded_launch *launch = fetch(data, on_gpu, copy, problem);
    pthread_mutex_lock(&recorder.mutex);
    if ((context = map_find(&recorder.contexts, BY_HANDLE(data->context))))
        context->recorded_for = NULL;
    if (launch)
        recorder.listener.take(recorder.listener.context, launch);
    return launch != NULL;
}

static bool handle(Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void *data,
                   struct problem *problem)
{
    if (domain == SANITIZER_CB_DOMAIN_GRAPHS)
        return problem_set(problem, PROBLEM_GRAPH_UNEXPLAINED, NULL);
    if (domain == SANITIZER_CB_DOMAIN_LAUNCH)
        return (id == SANITIZER_CBID_LAUNCH_BEGIN ? begin_launch : end_launch)(data, problem);
    if (id == SANITIZER_CBID_RESOURCE_MODULE_LOADED)
        return patch_module(data, problem);
    struct context *context = map_find(
        &recorder.contexts, BY_HANDLE(((const Sanitizer_ResourceContextData *)data)->context));
    if (context)
        map_remove(&recorder.contexts, context);
    return true;
}

static void SANITIZERAPI listen(void *unused, Sanitizer_CallbackDomain domain,
                                Sanitizer_CallbackId id, const void *data)
{
    (void)unused;
    struct problem problem;
    if (is_in_callback) /* the patches are a module too */
        return;
    is_in_callback = true;
    pthread_mutex_lock(&recorder.mutex);
    if (!handle(domain, id, data, &problem))
        recorder.listener.fail(recorder.listener.context, &problem);
    pthread_mutex_unlock(&recorder.mutex);
    is_in_callback = false;
}

bool addresses_start(const char *path, struct address_listener listener, struct problem *problem)
{
    void *library = dlopen(path, RTLD_LAZY), *address;
#define LOAD(name)                                                                                 \
    if (!library || !(address = dlsym(library, #name)))                                            \
        return problem_set(problem, PROBLEM_ADDRESSES_FAILED, dlerror());                          \
    memcpy(&recorder.name, &address, sizeof address);
    SANITIZER_FUNCTIONS(LOAD)
#undef LOAD
    recorder.listener = listener;
    Sanitizer_SubscriberHandle subscriber;
    bool is_started = CALL(sanitizerSubscribe, &subscriber, listen, NULL);
    for (size_t i = 0; is_started && i < COUNT_OF(events); i++)
        is_started = CALL(sanitizerEnableCallback, 1, subscriber, events[i].domain, events[i].id);
    return is_started;
}
