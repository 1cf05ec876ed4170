/* Times three candidates with events, as an autotuner does, and then runs the fastest.
 * Usage: tuner WARM_UPS
 *
 * It prints each one's microseconds. The second is the fastest, by some microseconds. */
#include "example.cuh"

template <int MICROSECONDS> __global__ void candidate()
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < MICROSECONDS * 1000);
}

int main(int argc, char **argv)
{
    void (*candidates[])() = {candidate<60>, candidate<50>, candidate<70>}, (*best)() = nullptr;
    float best_ms = 1e9;
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    for (auto kernel : candidates) {
        float ms;
        for (int i = 0; argc > 1 && i < std::atoi(argv[1]); i++)
            kernel<<<1, 32>>>();
        CHECK(cudaEventRecord(start));
        for (int i = 0; i < 500; i++)
            kernel<<<1, 32>>>();
        CHECK(cudaEventRecord(end));
        CHECK(cudaEventSynchronize(end));
        CHECK(cudaEventElapsedTime(&ms, start, end));
        std::printf("%.1f\n", 2 * ms);
        best = ms < best_ms ? kernel : best;
        best_ms = ms < best_ms ? ms : best_ms;
    }
    for (int i = 0; i < 20; i++)
        best<<<1, 32>>>();
    CHECK(cudaDeviceSynchronize());
}
