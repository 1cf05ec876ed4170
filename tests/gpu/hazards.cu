/* Things that jobs do and profilers tend to break. Usage: hazards SCENARIO SECONDS
 *
 * Each scenario prints the same with and without the library, if all is well. It ends sooner once
 * the file that STOP_FILE names exists. */
#include <atomic>
#include <cerrno>
#include <cooperative_groups.h>
#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <execinfo.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include "example.cuh"

using namespace std::chrono_literals;

/* Adds up 0 to 255 through shared memory, with some conflicts. */
__global__ void sum_up(int *sum)
{
    __shared__ volatile int words[512];
    for (int round = 0; round < 100; round++)
        words[2 * threadIdx.x] = threadIdx.x;
    if (blockIdx.x == 0)
        atomicAdd(sum, words[2 * threadIdx.x]);
}

/* Raises its own flag and waits for the other's, for that many cycles at most. */
__global__ void meet(volatile int *flags, int self, int *missed, long long cycles)
{
    flags[self] = 1;
    long long until = clock64() + cycles;
    while (!flags[1 - self] && clock64() < until)
        continue;
    if (!flags[1 - self])
        atomicAdd(missed, 1);
}

__global__ void spin(long long cycles)
{
    for (long long until = clock64() + cycles; clock64() < until;)
        continue;
}

/* Lets a conditional node run its body ten times. */
__global__ void go_on(cudaGraphConditionalHandle condition, int *rounds)
{
    cudaGraphSetConditional(condition, ++*rounds < 10);
}

__global__ void count_twice(int *counts)
{
    atomicAdd(&counts[0], 1);
    cooperative_groups::this_grid().sync();
    if (counts[0] == gridDim.x * blockDim.x)
        atomicAdd(&counts[1], 1);
}

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    std::printf("failed: %s\n", what);
    std::exit(1);
}

template <typename Work> static void repeat_unwaited(double seconds, Work work)
{
    const char *stop_file = std::getenv("STOP_FILE");
    auto until = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    do {
        work();
        CHECK(cudaGetLastError());
    } while (std::chrono::steady_clock::now() < until && !(stop_file && !access(stop_file, F_OK)));
}

template <typename Work> static void repeat(double seconds, Work work)
{
    repeat_unwaited(seconds, [&] {
        work();
        CHECK(cudaDeviceSynchronize());
    });
}

/* A stream and a few words of GPU memory. */
struct Lane {
    cudaStream_t stream;
    int *words;

    Lane()
    {
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CHECK(cudaMalloc(&words, 4 * sizeof *words));
    }
    void clear()
    {
        CHECK(cudaMemsetAsync(words, 0, 4 * sizeof *words, stream));
    }
    void launch_sums()
    {
        clear();
        for (int i = 0; i < 50; i++)
            sum_up<<<132, 256, 0, stream>>>(words);
    }
    int read(int index)
    {
        int word;
        CHECK(cudaMemcpyAsync(&word, words + index, sizeof word, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));
        return word;
    }
    void check_sums()
    {
        require(read(0) == 50 * 255 * 128, "the sum is right");
    }
    void work()
    {
        launch_sums();
        check_sums();
    }
    cudaGraphExec_t capture(std::chrono::milliseconds pause)
    {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        launch_sums();
        std::this_thread::sleep_for(pause);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&executable, graph, 0));
        CHECK(cudaGraphDestroy(graph));
        return executable;
    }
};

static void work_for(double seconds)
{
    Lane lane;
    repeat(seconds, [&] { lane.work(); });
}

/* The first kernel runs nearly all the time, so a window's every step falls between the two. */
template <long long GIGACYCLES> static void dependent(double seconds)
{
    Lane first, second;
    repeat(seconds, [&] {
        first.clear();
        first.read(0);
        meet<<<1, 1, 0, first.stream>>>(first.words, 0, first.words + 2, GIGACYCLES * 1000000000);
        std::this_thread::sleep_for(3ms);
        meet<<<1, 1, 0, second.stream>>>(first.words, 1, first.words + 2, GIGACYCLES * 1000000000);
        require(first.read(2) == 0, "the two kernels meet");
    });
}

/* Hardly any work at first, so that CUPTI stays attached. */
static void idle_along(double seconds)
{
    repeat(seconds, [] {
        spin<<<1, 1>>>(1000);
        std::this_thread::sleep_for(20ms);
    });
}

static void late_dependent(double seconds)
{
    idle_along(1);
    work_for(2);
    idle_along(58);
    std::fputs("dependent\n", stdout), std::fflush(stdout);
    dependent<4>(seconds);
}

/* One thread waits for a kernel of about 0.2 s, again and again, while another works. */
template <int PAUSE_MS> static void blocked(double seconds)
{
    Lane slow, quick;
    std::thread waiter([&] {
        repeat_unwaited(seconds, [&] {
            spin<<<1, 1, 0, slow.stream>>>(400000000);
            CHECK(cudaStreamSynchronize(slow.stream));
            std::this_thread::sleep_for(std::chrono::milliseconds(PAUSE_MS));
        });
    });
    repeat_unwaited(seconds, [&] { quick.work(); });
    waiter.join();
}

/* The host stays a second ahead of the GPU, which is never idle. */
static void far_ahead(double seconds)
{
    repeat_unwaited(seconds, [] { spin<<<1, 1>>>(2000000); });
}

static void conditional(double seconds)
{
    Lane lane;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    cudaGraphNodeParams loop = {};
    loop.type = cudaGraphNodeTypeConditional;
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                           cudaGraphCondAssignDefault));
#if CUDART_VERSION >= 13000
    CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
#else
    CHECK(cudaGraphAddNode(&node, graph, nullptr, 0, &loop));
#endif
    cudaGraph_t body = loop.conditional.phGraph_out[0];
    CHECK(cudaStreamBeginCaptureToGraph(lane.stream, body, nullptr, nullptr, 0,
                                        cudaStreamCaptureModeGlobal));
    sum_up<<<132, 256, 0, lane.stream>>>(lane.words);
    go_on<<<1, 1, 0, lane.stream>>>(loop.conditional.handle, lane.words + 1);
    CHECK(cudaStreamEndCapture(lane.stream, &body));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    repeat(seconds, [&] {
        lane.clear();
        CHECK(cudaGraphLaunch(executable, lane.stream));
        require(lane.read(0) == 10 * 255 * 128, "the loop runs ten times");
    });
}

static void late_conditional(double seconds)
{
    work_for(0.3); /* which ends inside the first window */
    conditional(seconds);
}

static void cooperative(double seconds)
{
    Lane lane;
    void *arguments[] = {&lane.words};
    repeat(seconds, [&] {
        lane.clear();
        CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(count_twice), 32, 64, arguments,
                                          0, lane.stream));
        require(lane.read(1) == 32 * 64, "the grid synchronises");
    });
}

static void capture(double seconds)
{
    CHECK(cudaFree(nullptr));
    std::thread([=] {
        Lane lane;
        repeat(seconds, [&] {
            cudaGraphExec_t executable = lane.capture(3ms);
            CHECK(cudaGraphLaunch(executable, lane.stream));
            lane.check_sums();
            CHECK(cudaGraphExecDestroy(executable));
        });
    }).join();
}

static void replay(double seconds)
{
    Lane lane;
    cudaGraphExec_t executable = lane.capture(0ms);
    repeat(seconds, [&] {
        for (int i = 0; i < 10; i++)
            CHECK(cudaGraphLaunch(executable, lane.stream));
        lane.check_sums();
    });
}

/* The first replays fall between two windows, with CUPTI attached. */
static void late_replay(double seconds)
{
    idle_along(2);
    replay(seconds);
}

/* A context that is not the primary one, made through the driver. */
static void own_context(double seconds)
{
    void *create = nullptr, *context;
    CHECK(cudaGetDriverEntryPointByVersion("cuCtxCreate", &create, 3020, cudaEnableDefault));
    require(reinterpret_cast<int (*)(void **, unsigned, int)>(create)(&context, 0, 0) == 0,
            "the context is made");
    dependent<4>(seconds);
}

static void threads(double seconds)
{
    std::vector<std::thread> workers;
    for (int i = 0; i < 16; i++)
        workers.emplace_back(work_for, seconds);
    for (auto &worker : workers)
        worker.join();
}

/* Threads that work, and lose the processor at any instruction, as on a busy host. `meanwhile` runs
 * once the GPU has had time to catch up with them. */
template <typename Work> static void interrupt_work(double seconds, Work meanwhile)
{
    std::atomic<int> working(3);
    std::vector<std::thread> workers;
    signal(SIGUSR1, [](int) {
        int error = errno;
        std::this_thread::sleep_for(600us);
        errno = error;
    });
    for (int i = working; i > 0; i--)
        workers.emplace_back([&] { work_for(seconds), working--; });
    for (; working > 0; std::this_thread::sleep_for(500us)) {
        for (auto &worker : workers)
            pthread_kill(worker.native_handle(), SIGUSR1);
        std::this_thread::sleep_for(250us);
        meanwhile();
    }
    for (auto &worker : workers)
        worker.join();
}

static void interrupted(double seconds)
{
    CHECK(cudaFree(nullptr));
    interrupt_work(seconds, [] {});
}

/* Flushes CUPTI's records as the library does, but far more often. CUPTI must stay attached. */
static void interrupted_and_flushed(double seconds)
{
    void *cupti = nullptr;
    CHECK(cudaFree(nullptr));
    for (const char *name : {"libcupti.so.12", "libcupti.so.13"})
        cupti = cupti ? cupti : dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    require(cupti, "libcupti is loaded");
    auto flush = reinterpret_cast<int (*)(unsigned)>(dlsym(cupti, "cuptiActivityFlushAll"));
    interrupt_work(seconds, [=] { flush(0); });
}

static void reset(double seconds)
{
    repeat(seconds, [] {
        work_for(0.15);
        CHECK(cudaDeviceReset());
    });
}

static void show_where_it_hangs(int)
{
    void *frames[32];
    backtrace_symbols_fd(frames, backtrace(frames, 32), STDERR_FILENO);
    _exit(1);
}

/* Children leave through exit(), which runs every inherited handler. */
static void forks(double seconds)
{
    Lane lane;
    repeat(seconds, [&] {
        lane.work();
        int status;
        pid_t child = fork();
        if (child == 0) {
            signal(SIGALRM, show_where_it_hangs);
            alarm(3);
            std::exit(7);
        }
        require(waitpid(child, &status, 0) == child && WIFEXITED(status) &&
                    WEXITSTATUS(status) == 7,
                "the child exits");
    });
}

/* A signal that the job blocks must wait for it, not kill it through another thread. */
static void signals(double seconds)
{
    sigset_t wanted;
    int number;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
    Lane lane;
    repeat(seconds, [&] {
        lane.work();
        kill(getpid(), SIGUSR1);
        require(sigwait(&wanted, &number) == 0, "the signal arrives");
    });
}

/* Works, and leaves launches in flight. */
static void work_and_leave(double seconds)
{
    work_for(seconds);
    Lane().launch_sums();
}

static void leave_thread(double seconds)
{
    std::thread(work_and_leave, seconds).join();
}

static void exit_from_thread(double seconds)
{
    CHECK(cudaFree(nullptr));
    std::thread([=] {
        work_and_leave(seconds);
        std::exit(3);
    }).join();
}

static const struct {
    const char *name;
    void (*run)(double);
    void (*end)();
} scenarios[] = {
    {"dependent", dependent<4>, nullptr},
    {"long-dependent", dependent<11>, nullptr},
    {"late-dependent", late_dependent, nullptr},
    {"own-context", own_context, nullptr},
    {"blocked", blocked<100>, nullptr},
    {"always-blocked", blocked<0>, nullptr},
    {"far-ahead", far_ahead, nullptr},
    {"conditional", conditional, nullptr},
    {"late-conditional", late_conditional, nullptr},
    {"late-replay", late_replay, nullptr},
    {"cooperative", cooperative, nullptr},
    {"capture", capture, nullptr},
    {"replay", replay, nullptr},
    {"threads", threads, nullptr},
    {"interrupted", interrupted, nullptr},
    {"interrupted-and-flushed", interrupted_and_flushed, nullptr},
    {"reset", reset, nullptr},
    {"fork", forks, nullptr},
    {"signals", signals, nullptr},
    {"return", work_and_leave, nullptr},
    {"return-after-thread", leave_thread, nullptr},
    {"exit-from-thread", exit_from_thread, nullptr},
    {"exit", work_and_leave, [] { std::exit(3); }},
    {"_exit", work_and_leave, [] { _exit(4); }},
    {"exec", work_and_leave, [] { execlp("sh", "sh", "-c", "exit 5", nullptr); }},
    {"sigterm", work_and_leave, [] { kill(getpid(), SIGTERM), pause(); }},
    {"sigkill", work_and_leave, [] { kill(getpid(), SIGKILL), pause(); }},
};

int main(int argc, char **argv)
{
    for (const auto &scenario : scenarios) {
        if (argc != 3 || std::strcmp(argv[1], scenario.name) != 0)
            continue;
        scenario.run(std::atof(argv[2]));
        if (scenario.end)
            scenario.end();
        std::puts("done");
        return 0;
    }
    std::fprintf(stderr, "usage: hazards SCENARIO SECONDS\n");
    return 2;
}
