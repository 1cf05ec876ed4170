/* Kernels as people first write them, with conflicts. It prints a checksum of each one's result.
 *
 * test_addresses.py rewrites this file with the layouts that run --explain suggests. So each shared
 * array is flat, and is used only as name[index], with no brackets inside the index. */
#include <cstdint>

#include "example.cuh"

constexpr int SIZE = 1024, WORDS = 4 * SIZE * SIZE, THREADS = 256;

/* Of the element at (row, column) of a block's square, in a matrix with SIZE columns. */
__device__ int in_square(int side, int row, int column)
{
    return (blockIdx.y * side + row) * SIZE + blockIdx.x * side + column;
}

__global__ void transpose_bytes(uint8_t *to, const uint8_t *from)
{
    __shared__ uint8_t tile[128 * 128];
    for (unsigned i = threadIdx.x; i < 128 * 128; i += THREADS)
        tile[i] = from[in_square(128, i / 128, i % 128)];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < 128 * 128; i += THREADS)
        to[in_square(128, i / 128, i % 128)] = tile[i % 128 * 128 + i / 128];
}

__global__ void transpose_halves(uint16_t *to, const uint16_t *from)
{
    __shared__ uint16_t tile[64 * 64];
    for (unsigned i = threadIdx.x; i < 64 * 64; i += THREADS)
        tile[i] = from[in_square(64, i / 64, i % 64)];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < 64 * 64; i += THREADS)
        to[in_square(64, i / 64, i % 64)] = tile[i % 64 * 64 + i / 64];
}

__global__ void transpose_doubles(double *to, const double *from)
{
    __shared__ double tile[32 * 32];
    for (unsigned i = threadIdx.x; i < 32 * 32; i += THREADS)
        tile[i] = from[in_square(32, i / 32, i % 32)];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < 32 * 32; i += THREADS)
        to[in_square(32, i / 32, i % 32)] = tile[i % 32 * 32 + i / 32];
}

/* A matrix times its transpose, one result to a thread. */
__global__ void multiply_tiled(float *to, const float *from)
{
    __shared__ __align__(16) float left[32 * 32];
    __shared__ __align__(16) float right[32 * 32];
    unsigned x = threadIdx.x % 32, y = threadIdx.x / 32;
    float sum = 0;
    for (int start = 0; start < 256; start += 32) {
        left[y * 32 + x] = from[(blockIdx.y * 32 + y) * SIZE + start + x];
        right[x * 32 + y] = from[(blockIdx.x * 32 + y) * SIZE + start + x];
        __syncthreads();
        for (unsigned k = 0; k < 32; k++)
            sum += left[y * 32 + k] * right[k * 32 + x];
        __syncthreads();
    }
    to[in_square(32, y, x)] = sum;
}

/* A product with 8 x 8 results to a thread, which reads four numbers at a time. */
__global__ void multiply_vectorised(float *to, const float *from)
{
    __shared__ __align__(16) float left[8 * 128];
    __shared__ __align__(16) float right[8 * 128];
    unsigned x = threadIdx.x % 16 * 8, y = threadIdx.x / 16 * 8;
    float sums[8][8] = {};
    for (int start = 0; start < 256; start += 8) {
        for (unsigned i = threadIdx.x; i < 8 * 128; i += THREADS)
            left[i % 8 * 128 + i / 8] = from[(blockIdx.y * 128 + i / 8) * SIZE + start + i % 8];
        (float4 &)right[threadIdx.x * 4] = (const float4 &)
            from[(start + threadIdx.x / 32) * SIZE + blockIdx.x * 128 + threadIdx.x % 32 * 4];
        __syncthreads();
        for (unsigned k = 0; k < 8; k++) {
            __align__(16) float a[8], b[8];
            for (unsigned i = 0; i < 8; i += 4) {
                (float4 &)a[i] = (float4 &)left[k * 128 + y + i];
                (float4 &)b[i] = (float4 &)right[k * 128 + x + i];
            }
            for (int i = 0; i < 64; i++)
                sums[i / 8][i % 8] += a[i / 8] * b[i % 8];
        }
        __syncthreads();
    }
    for (int i = 0; i < 64; i++)
        to[in_square(128, y + i / 8, x + i % 8)] = sums[i / 8][i % 8];
}

/* The reordering by reversed bits and the first stage of butterflies, of 512 complex points. */
__global__ void fft_stage(float2 *to, const float2 *from)
{
    __shared__ float2 points[512];
    unsigned first = (blockIdx.y * gridDim.x + blockIdx.x) * 512;
    for (unsigned i = threadIdx.x; i < 512; i += THREADS)
        points[__brev(i) >> 23] = from[first + i];
    __syncthreads();
    float2 even = points[2 * threadIdx.x];
    __syncthreads();
    float2 odd = points[2 * threadIdx.x + 1];
    to[first + threadIdx.x] = {even.x + odd.x, even.y + odd.y};
    to[first + threadIdx.x + THREADS] = {even.x - odd.x, even.y - odd.y};
}

/* Five points, on 16 x 16 cells with a halo. A warp has two rows of them. */
__global__ void stencil(float *to, const float *from)
{
    __shared__ float cells[18 * 32];
    for (unsigned i = threadIdx.x; i < 18 * 32; i += THREADS)
        cells[i] = from[in_square(16, i / 32, i % 32)];
    __syncthreads();
    unsigned x = threadIdx.x % 16, y = threadIdx.x / 16, i = (y + 1) * 32 + x + 1;
    to[in_square(16, y, x)] =
        cells[i - 32] + cells[i - 1] - 4 * cells[i] + cells[i + 1] + cells[i + 32];
}

/* Two arrays side by side, with other rows and widths. */
__global__ void two_arrays(double *to, const float *from)
{
    __shared__ float weights[32 * 32];
    __shared__ double values[32 * 48];
    for (unsigned i = threadIdx.x; i < 32 * 32; i += THREADS)
        weights[i] = from[in_square(32, i / 32, i % 32)];
    for (unsigned i = threadIdx.x; i < 32 * 48; i += THREADS)
        values[i] = from[in_square(32, i / 48, i % 48)];
    __syncthreads();
    for (unsigned x = threadIdx.x % 32, y = threadIdx.x / 32; y < 32; y += THREADS / 32)
        to[in_square(32, y, x)] =
            weights[x * 32 + y] * (values[x * 48 + y] + values[x * 48 + y + 16]);
}

__global__ void reduce(float *to, const float *from)
{
    __shared__ float sums[THREADS];
    unsigned block = blockIdx.y * gridDim.x + blockIdx.x;
    sums[threadIdx.x] = from[block * THREADS + threadIdx.x];
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        unsigned i = 2 * step * threadIdx.x;
        __syncthreads();
        if (i < THREADS)
            sums[i] += sums[i + step];
    }
    if (threadIdx.x == 0)
        to[block] = sums[0];
}

/* Each lane has 32 totals of its own, to which all warps add. */
__global__ void add_atomically(int *to, const float *from)
{
    __shared__ int totals[32 * 32];
    for (unsigned i = threadIdx.x; i < 32 * 32; i += THREADS)
        totals[i] = 0;
    __syncthreads();
    for (unsigned row = 0; row < 32; row++)
        atomicAdd(&totals[threadIdx.x % 32 * 32 + row], from[in_square(32, row, threadIdx.x)]);
    __syncthreads();
    for (unsigned i = threadIdx.x; i < 32 * 32; i += THREADS)
        to[in_square(32, i / 32, i % 32)] = totals[i];
}

__device__ unsigned shared_address(const void *element)
{
    return __cvta_generic_to_shared(element);
}

/* A tile arrives by cp.async and leaves by ldmatrix, as on its way to the tensor cores. */
__global__ void load_fragments(uint4 *to, const uint16_t *from)
{
#if __CUDA_ARCH__ >= 800
    __shared__ __align__(128) uint16_t tile[64 * 64];
    for (unsigned i = threadIdx.x * 8; i < 64 * 64; i += THREADS * 8)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(&tile[i])),
                     "l"(&from[in_square(64, i / 64, i % 64)]));
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    for (unsigned i = threadIdx.x; i < 64 * 8; i += THREADS) {
        uint4 words;
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                     : "r"(shared_address(&tile[i % 64 * 64 + i / 64 * 8])));
        to[(blockIdx.y * gridDim.x + blockIdx.x) * 64 * 8 + i] = words;
    }
#endif
}

/* The way back: in by stmatrix, and out in whole rows. */
__global__ void store_fragments(uint16_t *to, const uint4 *from)
{
#if __CUDA_ARCH__ >= 900
    __shared__ __align__(128) uint16_t tile[64 * 64];
    for (unsigned i = threadIdx.x; i < 64 * 8; i += THREADS) {
        uint4 words = from[(blockIdx.y * gridDim.x + blockIdx.x) * 64 * 8 + i];
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                         shared_address(&tile[i % 64 * 64 + i / 64 * 8])),
                     "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
                     : "memory");
    }
    __syncthreads();
    for (unsigned i = threadIdx.x * 8; i < 64 * 64; i += THREADS * 8)
        (uint4 &)to[in_square(64, i / 64, i % 64)] = (uint4 &)tile[i];
#endif
}

static float *input;
static uint64_t *output;

/* Each block has a square of `side` x `side` elements, of WORDS in all. */
template <typename To, typename From>
void run(const char *name, void (*kernel)(To *, const From *), int side, int threads = THREADS)
{
    CHECK(cudaMemset(output, 0, WORDS * sizeof *output));
    for (int i = 0; i < 3; i++)
        kernel<<<dim3(SIZE / side, WORDS / SIZE / side), threads>>>((To *)output,
                                                                    (const From *)input);
    std::vector<uint64_t> result(WORDS);
    CHECK(cudaMemcpy(result.data(), output, WORDS * sizeof *output, cudaMemcpyDeviceToHost));
    uint64_t checksum = 0;
    for (uint64_t word : result)
        checksum = (checksum ^ checksum >> 29) * 1000003 + word;
    std::printf("%s %016lx\n", name, checksum);
}

#define RUN(kernel, ...) run(#kernel, kernel, __VA_ARGS__)

int main()
{
    input = gpu_array<float>(3 * WORDS, [](size_t i) { return i * i % 1009 / 8.0; });
    output = gpu_zeros<uint64_t>(WORDS);
    RUN(transpose_bytes, 128);
    RUN(transpose_halves, 64);
    RUN(transpose_doubles, 32);
    RUN(multiply_tiled, 32, 1024);
    RUN(multiply_vectorised, 128);
    RUN(fft_stage, 32);
    RUN(stencil, 16);
    RUN(two_arrays, 32);
    RUN(reduce, 16);
    RUN(add_atomically, 32);
    RUN(load_fragments, 64);
    RUN(store_fragments, 64);
}
