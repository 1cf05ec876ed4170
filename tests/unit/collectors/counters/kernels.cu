/* For test_cubins, which knows the line of the atomic in `nested`. */
#include <cuda_pipeline.h>

extern "C" __global__ void plain(int *to)
{
    __shared__ int first[64];
    __shared__ short second[32];
    first[*to] = to[1];
    second[*to] = to[2];
    __syncthreads();
    atomicAdd(to, first[to[3]] + second[to[4]]);
}

__device__ int add_one(int *cell, int amount)
{
    return atomicAdd(cell, amount);
}

extern "C" __global__ void nested(int *to)
{
    __shared__ int cells[64];
    to[1] = add_one(&cells[*to], to[2]);
}

extern "C" __global__ void counted(int *to)
{
    __shared__ int cells[64];
    atomicAdd(&cells[*to], 1);
    __syncthreads();
    *to = cells[to[1]];
}

extern "C" __global__ void floating(float *to)
{
    __shared__ float cells[64];
    *to = atomicAdd(&cells[threadIdx.x], *to);
}

extern "C" __global__ void copied(int *to)
{
    __shared__ int cells[64];
    __pipeline_memcpy_async(&cells[threadIdx.x], &to[threadIdx.x], sizeof *to);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    *to = cells[*to];
}

extern "C" __global__ void copied_wide(int4 *to)
{
    __shared__ int4 cells[64];
    __pipeline_memcpy_async(&cells[threadIdx.x], &to[threadIdx.x], sizeof *to);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    *to = cells[to->x];
}
