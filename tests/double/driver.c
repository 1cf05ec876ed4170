/* Stands in for libcuda, and keeps the pretended GPUs' timeline. */
#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "buffer.h"
#include "double.h"
#include "times.h"

#define MOST_LAUNCHES 1000000

static struct timeline {
    atomic_size_t count;
    struct {
        int device;
        int64_t start_ns;
    } launches[MOST_LAUNCHES];
} own_timeline, *timeline = &own_timeline;
char double_contexts[64];
struct double_work double_work;
static void (*_Atomic count_listener)(void);
static _Thread_local int current_device;
static atomic_bool has_context;
static void (*_Atomic call_maker)(const struct double_call *);
static atomic_bool is_initialised;
static void (*_Atomic launch_listener)(int, int64_t);

bool double_is_sabotaged(const char *function)
{
    const char *wanted = getenv("DOUBLE_FAIL");
    return wanted && strcspn(wanted, " ") == strlen(function) &&
           strncmp(wanted, function, strlen(function)) == 0;
}

int double_failure(const char *function)
{
    static atomic_long calls;
    const char *wanted = getenv("DOUBLE_FAIL");
    if (!wanted || !double_is_sabotaged(function))
        return 0;
    char *rest;
    long result = strtol(wanted + strlen(function), &rest, 10), times = strtol(rest, NULL, 10);
    return times == 0 || calls++ < times ? (int)result : 0;
}

void double_require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "misuse: %s\n", what);
    abort();
}

int double_setting(const char *name, int otherwise)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

void double_sleep(int64_t duration_ns)
{
    nanosleep(&(struct timespec){duration_ns / SECOND_NS, duration_ns % SECOND_NS}, NULL);
}

void double_set_listener(void (*listener)(int device, int64_t start_ns))
{
    launch_listener = listener;
}

void double_set_count_listener(void (*listener)(void))
{
    count_listener = listener;
}

void double_launch(int device)
{
    double_require(timeline->count < MOST_LAUNCHES, "too many launches");
    int64_t start_ns = time_now_ns();
    timeline->launches[timeline->count].device = device;
    timeline->launches[timeline->count].start_ns = start_ns;
    timeline->count++;
    has_context = true;
    void (*listener)(int, int64_t) = launch_listener;
    if (listener)
        listener(device, start_ns);
    double_sleep(DOUBLE_LAUNCH_NS);
}

void double_set_caller(void (*caller)(const struct double_call *call))
{
    call_maker = caller;
}

void double_call(const struct double_call *call)
{
    has_context = true;
    current_device = call->device;
    void (*maker)(const struct double_call *) = call_maker;
    if (maker)
        maker(call);
}

static void share_timeline(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    double_require(fd >= 0 && ftruncate(fd, sizeof *timeline) == 0, "no timeline");
    timeline = mmap(NULL, sizeof *timeline, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

int64_t double_busy_ns(int device, int64_t start_ns, int64_t end_ns)
{
    int64_t busy_ns = 0;
    for (size_t i = timeline->count;
         i-- > 0 && timeline->launches[i].start_ns + DOUBLE_LAUNCH_NS > start_ns;) {
        int64_t from_ns = timeline->launches[i].start_ns, until_ns = from_ns + DOUBLE_LAUNCH_NS;
        if (timeline->launches[i].device == device && from_ns < end_ns)
            busy_ns +=
                (until_ns < end_ns ? until_ns : end_ns) - (from_ns > start_ns ? from_ns : start_ns);
    }
    return busy_ns;
}

CUresult cuInit(unsigned flags)
{
    (void)flags;
    const char *shared = getenv("DOUBLE_TIMELINE");
    if (shared)
        share_timeline(shared);
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (path) {
        void *library = dlopen(path, RTLD_NOW);
        double_require(library != NULL, "the library does not load");
        void *address = dlsym(library, "InitializeInjection");
        int (*initialise)(void);
        memcpy(&initialise, &address, sizeof address);
        double_require(initialise() == 1, "the injection reports failure");
        dlclose(library);
    }
    is_initialised = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    MAYBE_FAIL();
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    if (!is_initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    MAYBE_FAIL();
    *count = double_setting("DOUBLE_GPUS", 1);
    void (*listener)(void) = count_listener;
    if (listener)
        listener();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    MAYBE_FAIL();
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
    MAYBE_FAIL();
    (void)device;
    const char *model = getenv("DOUBLE_MODEL");
    snprintf(name, (size_t)length, "%s", model ? model : "Stand-in GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    MAYBE_FAIL();
    memset(uuid->bytes, 0xa0 + device, sizeof uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    MAYBE_FAIL();
    (void)device;
    static const int values[] = {[CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1000000,
                                 [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
                                 [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
                                 [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
                                 [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] =
                                     233472,
                                 [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = 1024};
    if (attribute == CU_DEVICE_ATTRIBUTE_MPS_ENABLED)
        *value = double_setting("DOUBLE_MPS", 0);
    else
        *value = attribute < COUNT_OF(values) && values[attribute] ? values[attribute] : 1;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    MAYBE_FAIL();
    (void)device;
    *flags = 0;
    *active = has_context;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    MAYBE_FAIL();
    *mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    MAYBE_FAIL();
    *device = current_device;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    MAYBE_FAIL();
    return context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    MAYBE_FAIL();
    *context = NULL;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    MAYBE_FAIL();
    (void)function;
    *value = attribute == CU_FUNC_ATTRIBUTE_NUM_REGS ? 40 : 128;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device)
{
    MAYBE_FAIL();
    (void)kernel, (void)device;
    *value = attribute == CU_FUNC_ATTRIBUTE_NUM_REGS ? 40 : 128;
    return CUDA_SUCCESS;
}
