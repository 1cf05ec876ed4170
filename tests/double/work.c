/* The stand-in driver's calls that start work or wait for it. As in the real one, each is exported
 * as a jump through a table. With DOUBLE_UNKNOWN_DRIVER=1 the table is not as expected. */
#include <cuda.h>
#include <stdlib.h>

#include "double.h"
#include "times.h"

#ifdef __x86_64__
#define EXPORT(name, function)                                                                     \
    __attribute__((used)) static void (*slot_##name)(void) = (void (*)(void))(function);           \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name             \
            ": jmp *slot_" #name "(%rip)\n.size " #name ", . - " #name "\n.popsection")
#else
#define EXPORT(name, function)                                                                     \
    __attribute__((used)) static void (*slot_##name)(void) = (void (*)(void))(function);           \
    __asm__(".globl " #name "\n.set " #name ", " #function)
#endif

/* As in the jobs of double.h, the grid's width names the GPU, and its height what the kernel does.
 */
static CUresult launch(CUfunction function, unsigned device, unsigned kind)
{
    (void)function;
    double_work.calls_under_way++;
    double_work.kernels_waiting += (kind == KERNEL_WAITS) - (kind == KERNEL_RELEASES);
    double_launch((int)device);
    double_work.calls_under_way--;
    return CUDA_SUCCESS;
}
EXPORT(cuLaunchKernel, launch);
EXPORT(cuLaunchGrid, launch);

__attribute__((constructor)) static void spoil_table(void)
{
    if (double_setting("DOUBLE_UNKNOWN_DRIVER", 0))
        slot_cuLaunchGrid = abort;
}

static CUresult launch_graph(CUgraphExec graph)
{
    double_work.graph_replays++;
    if (!graph)
        return launch(NULL, 0, KERNEL_PLAIN);
    double_require(!double_work.is_traced, "tracing a conditional graph");
    double_sleep(DOUBLE_LAUNCH_NS);
    return CUDA_SUCCESS;
}
EXPORT(cuGraphLaunch, launch_graph);

/* The stream's handle is the time that it takes, in nanoseconds. */
static CUresult synchronize(CUstream stream)
{
    double_work.calls_under_way++;
    double_sleep((int64_t)(intptr_t)stream);
    double_work.calls_under_way--;
    return CUDA_SUCCESS;
}
EXPORT(cuStreamSynchronize, synchronize);

static CUresult synchronize_context(void)
{
    return double_failure("cuCtxSynchronize");
}
EXPORT(cuCtxSynchronize, synchronize_context);

static CUresult begin_capture(void)
{
    double_work.captures++;
    return CUDA_SUCCESS;
}
EXPORT(cuStreamBeginCapture_v2, begin_capture);

static CUresult end_capture(void)
{
    double_work.captures--;
    return CUDA_SUCCESS;
}
EXPORT(cuStreamEndCapture, end_capture);

static CUresult make_condition(void)
{
    return CUDA_SUCCESS;
}
EXPORT(cuGraphConditionalHandleCreate, make_condition);

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    MAYBE_FAIL();
    *context = DOUBLE_CONTEXT(device);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    MAYBE_FAIL();
    (void)device;
    return CUDA_SUCCESS;
}

/* An event's handle points at whether it was recorded behind a kernel that waits. */
CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    static bool is_behind;
    MAYBE_FAIL();
    (void)flags;
    *event = (CUevent)&is_behind;
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    MAYBE_FAIL();
    (void)context;
    double_require(double_work.captures == 0, "an event on a context that is being captured");
    *(bool *)event = double_work.kernels_waiting > 0;
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    MAYBE_FAIL();
    return *(bool *)event && double_work.kernels_waiting > 0 ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    MAYBE_FAIL();
    (void)event;
    return CUDA_SUCCESS;
}
