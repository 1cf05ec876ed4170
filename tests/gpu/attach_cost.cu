/* What CUPTI itself costs a job after it has been used once, with none of Bankwatch's code.
 * Usage: attach_cost LIBCUPTI untouched|subscribed|traced
 *
 * Prints, as JSON, the host's median time in a launch and in the launch of a 200-kernel graph. By
 * then nothing is subscribed or enabled any more. */
#include <algorithm>
#include <cstring>
#include <vector>

#include "cupti_alone.h"
#include "example.cuh"

constexpr int LAUNCHES = 200;

__global__ void nothing()
{
}

template <typename Launch> static double median_seconds(Launch launch)
{
    std::vector<double> times;
    repeat_for(0.3, [&] {
        auto began = std::chrono::steady_clock::now();
        launch();
        std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
        times.push_back(taken.count());
    });
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        std::fprintf(stderr, "usage: attach_cost LIBCUPTI untouched|subscribed|traced\n");
        return 2;
    }
    if (std::strcmp(argv[2], "untouched") != 0)
        cupti_alone_attach(argv[1]);
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    auto launch_all = [&] {
        for (int i = 0; i < LAUNCHES; i++)
            nothing<<<1, 1, 0, stream>>>();
    };
    if (std::strcmp(argv[2], "traced") == 0) {
        cupti_alone_start_tracing();
        repeat_for(0, launch_all);
        cupti_alone_stop_tracing();
    }

    cudaGraphExec_t executable = capture_graph(stream, launch_all);
    std::printf("{\"launch\": %g, \"graph\": %g}\n", median_seconds(launch_all) / LAUNCHES,
                median_seconds([&] { CHECK(cudaGraphLaunch(executable, stream)); }));
    return 0;
}
