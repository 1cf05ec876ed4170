/* Lets the stand-in driver load and launch a kernel. It shows nothing about a GPU.
 *
 *   DOUBLE_DEGREE=N       what the launches are to measure as, from 2 up
 *   DOUBLE_CAPABILITY=75  the GPU's
 *   DOUBLE_PTX=FILE       where to save the module
 *   DOUBLE_CRASH=1        a launch kills the process */
#include <cuda.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "double.h"

CUresult double_get_attribute(int *value, CUdevice_attribute attribute, CUdevice device);

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = double_setting("DOUBLE_CAPABILITY", 90) / 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = double_setting("DOUBLE_CAPABILITY", 90) % 10;
    else
        return double_get_attribute(value, attribute, device);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    (void)error;
    *text = "a stand-in error";
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    const char *path = getenv("DOUBLE_TENANTS");
    FILE *tenants = path ? fopen(path, "w") : NULL;
    if (tenants) {
        fprintf(tenants, "%d\n", (int)getpid());
        fclose(tenants);
    }
    (void)device;
    *context = NULL;
    return double_failure(__func__);
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    (void)context;
    return double_failure(__func__);
}

CUresult cuCtxSynchronize(void)
{
    return double_failure(__func__);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    const char *path = getenv("DOUBLE_PTX");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file) {
        fputs(image, file);
        fclose(file);
    }
    *module = (CUmodule)image;
    return double_failure(__func__);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    *function = NULL;
    return strstr((const char *)module, name) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    MAYBE_FAIL();
    (void)function, (void)shared_bytes, (void)stream, (void)parameters, (void)extra;
    double_require(grid_x * grid_y * grid_z > 0 && block_x * block_y * block_z == 256,
                   "a shape that the kernel's shared memory does not fit");
    if (double_setting("DOUBLE_CRASH", 0))
        raise(SIGKILL);
    double_launch(double_setting("DOUBLE_DEGREE", 8) - DOUBLE_DEGREE(0));
    return CUDA_SUCCESS;
}
