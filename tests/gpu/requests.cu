/* Makes every kind of request to shared memory, with each pattern of lanes in a file.
 * Usage: requests FILE
 *
 * A pattern is the index of an element for each of 32 lanes, or -1 for one that takes no part.
 * Pattern n is launched with a block of 32 + n threads, so that reports keep the patterns apart. */
#include "example.cuh"

constexpr int ELEMENTS = 1024, MOST_PATTERNS = 1024 - 32 + 1;

/* %0 to %3 are words, %4 is the element's shared address, and %5 a global one. The test takes a
 * request's kind from the line that makes it. */
#define REQUEST(bytes, ptx)                                                                        \
    asm volatile("{ .reg .b64 wide; mov.b64 wide, {%0, %1}; " ptx "; }"                            \
                 : "+r"(a), "+r"(b), "+r"(c), "+r"(d)                                              \
                 : "r"(start + index * bytes), "l"(source + lane * bytes)                          \
                 : "memory");                                                                      \
    sum += a + b + c + d

__global__ void request(const int *pattern, const char *source, unsigned *sums)
{
    __shared__ __align__(128) char elements[ELEMENTS * 16];
    unsigned lane = threadIdx.x, start = __cvta_generic_to_shared(elements);
    if (lane >= 32)
        return;
    unsigned index = max(pattern[lane], 0), a = lane, b = 0, c = 0, d = 0, sum = 0;
#if __CUDA_ARCH__ >= 800
    REQUEST(16, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%4]");
    REQUEST(16, "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%4]");
    REQUEST(16, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4]");
    REQUEST(16, "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4]");
#endif
#if __CUDA_ARCH__ >= 900
    REQUEST(16, "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%4], {%0}");
    REQUEST(16, "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3}");
#endif
    if (pattern[lane] < 0)
        return;
    REQUEST(1, "ld.volatile.shared.u8 %0, [%4]");
    REQUEST(2, "ld.volatile.shared.u16 %0, [%4]");
    REQUEST(4, "ld.volatile.shared.u32 %0, [%4]");
    REQUEST(8, "ld.volatile.shared.v2.u32 {%0, %1}, [%4]");
    REQUEST(16, "ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4]");
    REQUEST(1, "st.volatile.shared.u8 [%4], %0");
    REQUEST(2, "st.volatile.shared.u16 [%4], %0");
    REQUEST(4, "st.volatile.shared.u32 [%4], %0");
    REQUEST(8, "st.volatile.shared.v2.u32 [%4], {%0, %1}");
    REQUEST(16, "st.volatile.shared.v4.u32 [%4], {%0, %1, %2, %3}");
    REQUEST(4, "atom.shared.add.u32 %0, [%4], %1");
    REQUEST(4, "red.shared.add.u32 [%4], 1");
    REQUEST(4, "atom.shared.cas.b32 %0, [%4], %1, %2");
    REQUEST(8, "atom.shared.exch.b64 wide, [%4], wide; mov.b64 {%0, %1}, wide");
#if __CUDA_ARCH__ >= 800
    REQUEST(4, "cp.async.ca.shared.global [%4], [%5], 4");
    REQUEST(8, "cp.async.ca.shared.global [%4], [%5], 8");
    REQUEST(16, "cp.async.ca.shared.global [%4], [%5], 16");
    REQUEST(16, "cp.async.cg.shared.global [%4], [%5], 16");
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    sums[lane] = sum;
}

int main(int argc, char **argv)
{
    std::FILE *file = argc == 2 ? std::fopen(argv[1], "r") : nullptr;
    expect(file, "the file of patterns");
    std::vector<int> indices;
    for (int index; std::fscanf(file, "%d", &index) == 1; indices.push_back(index))
        expect(index < ELEMENTS && indices.size() < 32 * MOST_PATTERNS, "a pattern");
    int *patterns = gpu_array<int>(indices.size(), [&](size_t i) { return indices[i]; });
    char *source = gpu_zeros<char>(32 * 16);
    unsigned *sums = gpu_zeros<unsigned>(32);
    for (unsigned n = 0; n < indices.size() / 32; n++)
        request<<<1, 32 + n>>>(patterns + 32 * n, source, sums);
    CHECK(cudaDeviceSynchronize());
}
