/* Kernels that each get slower for one reason when this is compiled with -DCHANGED=1, and one that
 * stays as it is. Usage: slowdowns [SECONDS] */
#include "example.cuh"

constexpr int THREADS = 256, WORDS = 1 << 25, BLOCKS = WORDS / THREADS / 16;

/* With room for only 32 registers, its sums go to local memory. */
__global__ void __maxnreg__(CHANGED ? 32 : 128) spills(float *to, int rounds)
{
    float sums[48], total = 0;
    for (int i = 0; i < 48; i++)
        sums[i] = threadIdx.x + i;
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < 48; i++)
            sums[i] = sums[i] * 0.5f + sums[(i + 7) % 48] * 0.25f;
    for (float sum : sums)
        total += sum;
    to[blockIdx.x * THREADS + threadIdx.x] = total;
}

__global__ void scatters(float *to, const float *from)
{
    float sum = 0;
    for (unsigned i = blockIdx.x * THREADS + threadIdx.x; i < WORDS; i += BLOCKS * THREADS)
        sum += from[CHANGED ? i * 2654435761U % WORDS : i];
    to[blockIdx.x * THREADS + threadIdx.x] = sum;
}

__global__ void conflicts(float *to, int rounds)
{
    __shared__ volatile float tile[32][CHANGED ? 32 : 33];
    float sum = 0;
    for (int i = threadIdx.x; i < 32 * 32; i += THREADS)
        tile[i / 32][i % 32] = i;
    __syncthreads();
    for (int round = 0; round < rounds; round++)
        sum += tile[threadIdx.x % 32][round % 32];
    to[blockIdx.x * THREADS + threadIdx.x] = sum;
}

__device__ float iterate(float value, int rounds)
{
    for (int round = 0; round < rounds; round++)
        value = value * value + 0.125f;
    return value;
}

/* It asks for shared memory that leaves room for one block. */
__global__ void crowds(float *to, int rounds)
{
    to[blockIdx.x * 64 + threadIdx.x] = iterate(1.0f / (threadIdx.x + 2), rounds);
}

__global__ void computes(float *to, int rounds)
{
    to[blockIdx.x * THREADS + threadIdx.x] = iterate(1.0f / (threadIdx.x + 2), rounds << CHANGED);
}

__global__ void stays(float *to, int rounds)
{
    to[blockIdx.x * THREADS + threadIdx.x] = iterate(1.0f / (threadIdx.x + 2), rounds);
}

int main(int argc, char **argv)
{
    float *from = gpu_zeros<float>(WORDS), *to = gpu_zeros<float>(WORDS);
    run_example(argc, argv, [&] {
        spills<<<BLOCKS, THREADS>>>(to, 12);
        scatters<<<BLOCKS, THREADS>>>(to, from);
        conflicts<<<BLOCKS, THREADS>>>(to, 128);
        crowds<<<BLOCKS, 64, CHANGED ? 48 * 1024 : 0>>>(to, 4000);
        computes<<<BLOCKS, THREADS>>>(to, 1500);
        stays<<<BLOCKS, THREADS>>>(to, 1500);
    });
}
