/* The benchmark's workloads without a framework. Usage: short_kernels loop|replay
 *
 * A step is 200 short kernels, launched one by one or replayed as a graph, and a wait for them.
 * turns.py says how it is driven. */
#include <algorithm>
#include <csignal>
#include <cstring>

#include "example.cuh"

constexpr int KERNELS = 200;

__global__ void transpose_tile(float *values)
{
    __shared__ float tile[16][16];
    tile[threadIdx.y][threadIdx.x] = values[threadIdx.y * 16 + threadIdx.x];
    __syncthreads();
    values[threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

static volatile std::sig_atomic_t turn_is_over;

static double now_seconds()
{
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch())
        .count();
}

int main(int argc, char **argv)
{
    bool replays = argc > 1 && std::strcmp(argv[1], "replay") == 0;
    std::signal(SIGUSR1, [](int) { turn_is_over = true; });
    std::raise(SIGSTOP);

    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    float *values = gpu_zeros<float>(256);
    auto launch_all = [&] {
        for (int i = 0; i < KERNELS; i++)
            transpose_tile<<<1, dim3(16, 16), 0, stream>>>(values);
    };
    cudaGraphExec_t graph = replays ? capture_graph(stream, launch_all) : nullptr;
    auto step = [&] {
        if (replays)
            CHECK(cudaGraphLaunch(graph, stream));
        else
            launch_all();
        CHECK(cudaStreamSynchronize(stream));
    };
    step();

    for (std::vector<double> times;; times.clear()) {
        std::raise(SIGSTOP);
        turn_is_over = false;
        for (times.push_back(now_seconds()); !turn_is_over; times.push_back(now_seconds()))
            step();
        for (double time : times)
            std::printf("%.7f ", time);
        std::puts("");
        std::fflush(stdout);
    }
}
