#include "probe.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "buffer.h"

#define THREADS 256
#define LAUNCHES_PER_WAIT 16

/* A block takes 2,048 rounds x 8 warps x 2 accesses x 8 wavefronts: over 100 us at 2.5 GHz. */
const char probe_ptx[] = ".version 6.3\n"
                         ".target sm_75\n"
                         ".address_size 64\n"
                         ".visible .entry bankwatch_doctor()\n"
                         "{\n"
                         "    .shared .align 4 .b32 words[2048];\n"
                         "    .reg .b32 %thread, %address, %value, %round;\n"
                         "    .reg .pred %again;\n"
                         "    mov.u32 %thread, %tid.x;\n"
                         "    mov.u32 %address, words;\n"
                         "    mad.lo.u32 %address, %thread, 32, %address;\n"
                         "    mov.u32 %value, 0;\n"
                         "    mov.u32 %round, 0;\n"
                         "next:\n"
                         "    st.volatile.shared.u32 [%address], %value;\n"
                         "    ld.volatile.shared.u32 %value, [%address];\n"
                         "    add.u32 %round, %round, 1;\n"
                         "    setp.lt.u32 %again, %round, 2048;\n"
                         "    @%again bra next;\n"
                         "    ret;\n"
                         "}\n";

/* The driver's API is declared here, since a build needs no CUDA headers. */
enum {
    ERROR_NO_DEVICE = 100,
    ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    ATTRIBUTE_CAPABILITY_MAJOR = 75,
    ATTRIBUTE_CAPABILITY_MINOR = 76,
};

#define FUNCTIONS(X)                                                                               \
    X(cuInit, unsigned flags)                                                                      \
    X(cuGetErrorString, int error, const char **text)                                              \
    X(cuDriverGetVersion, int *version)                                                            \
    X(cuDeviceGetCount, int *count)                                                                \
    X(cuDeviceGet, int *device, int ordinal)                                                       \
    X(cuDeviceGetName, char *name, int length, int device)                                         \
    X(cuDeviceGetAttribute, int *value, int attribute, int device)                                 \
    X(cuDevicePrimaryCtxRetain, void **context, int device)                                        \
    X(cuCtxSetCurrent, void *context)                                                              \
    X(cuCtxSynchronize, void)                                                                      \
    X(cuModuleLoadData, void **module, const void *image)                                          \
    X(cuModuleGetFunction, void **function, void *module, const char *name)                        \
    X(cuLaunchKernel, void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,           \
      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,   \
      void **parameters, void **extra)

#define MEMBER(name, ...) int (*(name))(__VA_ARGS__);
static struct driver {
    FUNCTIONS(MEMBER)
} driver;

#define ROW(name, ...) {#name, offsetof(struct driver, name)},
static const struct {
    const char *name;
    size_t offset;
} functions[] = {FUNCTIONS(ROW)};

static bool succeeded(struct probe *probe, int result, const char *function)
{
    const char *text = NULL;
    if (result == 0)
        return true;
    driver.cuGetErrorString(result, &text);
    return FAIL(&probe->failure, "%s gave error %d: %s", function, result, text ? text : "unknown");
}

#define CALL(probe, function, ...) succeeded(probe, driver.function(__VA_ARGS__), #function)

static bool load_driver(struct probe *probe)
{
    probe->step = PROBE_LOADING_DRIVER;
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return FAIL(&probe->failure, "%s", dlerror());
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address)
            return FAIL(&probe->failure, "libcuda.so.1 lacks %s", functions[i].name);
        memcpy((char *)&driver + functions[i].offset, &address, sizeof address);
    }
    return CALL(probe, cuDriverGetVersion, &probe->cuda_version);
}

static bool find_gpu(struct probe *probe, int *device)
{
    if (!load_driver(probe))
        return false;
    probe->step = PROBE_STARTING_DRIVER;
    int result = driver.cuInit(0), major = 0, minor = 0;
    if (result == 0 || result == ERROR_NO_DEVICE)
        probe->step = PROBE_FINDING_GPU;
    if (!succeeded(probe, result, "cuInit") || !CALL(probe, cuDeviceGetCount, &probe->gpu_count))
        return false;
    if (probe->gpu_count == 0)
        return FAIL(&probe->failure, "the driver shows no GPU");
    if (!CALL(probe, cuDeviceGet, device, 0) ||
        !CALL(probe, cuDeviceGetName, probe->model, sizeof probe->model - 1, *device) ||
        !CALL(probe, cuDeviceGetAttribute, &major, ATTRIBUTE_CAPABILITY_MAJOR, *device) ||
        !CALL(probe, cuDeviceGetAttribute, &minor, ATTRIBUTE_CAPABILITY_MINOR, *device))
        return false;
    probe->capability = 10 * major + minor;
    return true;
}

/* The driver says nothing of a library that it cannot load. */
static bool load_library(struct probe *probe, const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    return (library && dlsym(library, "InitializeInjection")) ||
           FAIL(&probe->failure, "%s", dlerror());
}

void probe_survey(struct probe *probe, const char *library)
{
    int device;
    if (!library || load_library(probe, library))
        find_gpu(probe, &device);
}

void probe_launch(struct probe *probe)
{
    int device, blocks;
    void *context, *module, *kernel;
    if (!find_gpu(probe, &device))
        return;
    probe->step = PROBE_LAUNCHING;
    bool works =
        CALL(probe, cuDeviceGetAttribute, &blocks, ATTRIBUTE_MULTIPROCESSOR_COUNT, device) &&
        CALL(probe, cuDevicePrimaryCtxRetain, &context, device) &&
        CALL(probe, cuCtxSetCurrent, context) &&
        CALL(probe, cuModuleLoadData, &module, probe_ptx) &&
        CALL(probe, cuModuleGetFunction, &kernel, module, "bankwatch_doctor");
    probe->is_launching = works;
    while (works && !probe->should_stop) {
        for (int i = 0; works && i < LAUNCHES_PER_WAIT; i++)
            works = CALL(probe, cuLaunchKernel, kernel, (unsigned)blocks, 1, 1, THREADS, 1, 1, 0,
                         NULL, NULL, NULL);
        works = works && succeeded(probe, driver.cuCtxSynchronize(), "cuCtxSynchronize");
    }
}
