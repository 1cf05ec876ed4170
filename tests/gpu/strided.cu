/* Kernels whose degree is known, in the arrangements that attribution has to cope with.
 * Usage: strided SCENARIO SECONDS
 *
 * strided<S, N> makes N loads and N stores a warp, of words S apart. Each takes gcd(S, 32)
 * wavefronts, which is therefore the kernel's degree. */
#include <cstring>
#include <thread>

#include "example.cuh"

constexpr int BLOCKS = 132, THREADS = 256, WORDS = 32 * 33;

template <int Stride> __device__ void load_and_store(int *result, int rounds)
{
    __shared__ volatile int words[WORDS];
    int index = threadIdx.x % 32 * Stride, sum = 0;
#pragma unroll 4
    for (int round = 0; round < rounds; round++) {
        words[index] = round;
        sum += words[index];
    }
    if (sum == -1)
        *result = sum;
}

template <int Stride, int Rounds> __global__ void strided(int *result)
{
    load_and_store<Stride>(result, Rounds);
}

/* Clean for half of its time, then 32-way: degree (32 + 32) / (32 + 1). */
template <int Rounds> __global__ void two_phases(int *result)
{
    load_and_store<1>(result, 32 * Rounds);
    load_and_store<32>(result, Rounds);
}

/* Holds shared memory for `cycles`, and hardly touches it. */
__global__ void quiet(int *result, long long cycles)
{
    for (long long until = clock64() + cycles; clock64() < until;) {
        load_and_store<1>(result, 1);
        __nanosleep(2000);
    }
}

static int *result;
static cudaStream_t stream, other_stream;

template <int Stride, int Rounds> static void launch(cudaStream_t on = stream)
{
    strided<Stride, Rounds><<<BLOCKS, THREADS, 0, on>>>(result);
}

/* A little over 10 microseconds each on Hopper, with clean and bad kernels side by side. */
static void launch_every_stride()
{
    for (int i = 0; i < 20; i++) {
        launch<1, 1000>();
        launch<32, 40>();
        launch<3, 1000>();
        launch<16, 80>();
        launch<33, 1000>();
        launch<8, 160>();
        launch<2, 640>();
        launch<4, 320>();
    }
}

/* About 3 microseconds each. */
static void launch_short()
{
    for (int i = 0; i < 100; i++) {
        launch<1, 200>();
        launch<32, 8>();
        launch<4, 64>();
    }
}

/* About 300 milliseconds each. */
static void launch_long()
{
    launch<8, 4600000>();
    two_phases<500000><<<BLOCKS, THREADS, 0, stream>>>(result);
}

static void launch_long_and_short()
{
    launch<8, 4600000>();
    for (int i = 0; i < 300; i++)
        launch_short();
}

static void launch_concurrent()
{
    for (int i = 0; i < 20; i++) {
        launch<1, 32000>();
        launch<32, 1000>(other_stream);
    }
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < 20; i++)
        launch<4, 3200>(); /* these run alone */
}

static void launch_beside_quiet()
{
    quiet<<<1, 32, 0, other_stream>>>(result, 6000000);
    for (int i = 0; i < 20; i++)
        launch<16, 800>();
}

/* The first takes about 10 milliseconds, which is longer than a turn on a GPU that two processes
 * share. The last take 100 microseconds each, which even the oldest counters can tell apart. */
static void launch_clean_and_slow()
{
    launch<1, 1000000>();
    launch_every_stride();
    for (int i = 0; i < 20; i++)
        launch<3, 10000>();
}

static void launch_bad_and_slow()
{
    launch<32, 40000>();
    for (int i = 0; i < 20; i++)
        launch<16, 800>();
}

static void launch_seldom()
{
    launch<4, 64>();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

/* Long and short kernels and a pause. Prints a line for each round, so that the total is known. */
static void launch_mixture()
{
    launch<32, 80000>();
    launch_every_stride();
    launch_every_stride();
    CHECK(cudaStreamSynchronize(stream));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::puts("round");
}

/* All of its work is queued before any of it has run. */
static void launch_all_at_once()
{
    for (int i = 0; i < 8; i++)
        launch<8, 4600000>();
}

static void repeat_as_graph(double seconds, void (*launch_all)())
{
    cudaGraphExec_t executable = capture_graph(stream, launch_all);
    repeat_for(seconds, [&] { CHECK(cudaGraphLaunch(executable, stream)); });
}

static const struct {
    const char *name;
    void (*launch_all)();
    bool as_graph;
} scenarios[] = {
    {"stream", launch_every_stride, false},
    {"graph", launch_every_stride, true},
    {"short", launch_short, false},
    {"short-graph", launch_short, true},
    {"long", launch_long, false},
    {"long-graph", launch_long, true},
    {"long-and-short", launch_long_and_short, false},
    {"concurrent", launch_concurrent, false},
    {"beside-quiet", launch_beside_quiet, false},
    {"clean-and-slow", launch_clean_and_slow, false},
    {"bad-and-slow", launch_bad_and_slow, false},
    {"mixture", launch_mixture, false},
    {"all-at-once", launch_all_at_once, false},
    {"seldom", launch_seldom, false},
};

int main(int argc, char **argv)
{
    for (const auto &scenario : scenarios) {
        if (argc != 3 || std::strcmp(argv[1], scenario.name) != 0)
            continue;
        CHECK(cudaMalloc(&result, sizeof *result));
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CHECK(cudaStreamCreateWithFlags(&other_stream, cudaStreamNonBlocking));
        if (scenario.as_graph)
            repeat_as_graph(std::atof(argv[2]), scenario.launch_all);
        else
            repeat_for(std::atof(argv[2]), scenario.launch_all);
        return 0;
    }
    std::fprintf(stderr, "usage: strided SCENARIO SECONDS\n");
    return 2;
}
