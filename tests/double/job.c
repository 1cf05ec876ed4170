/* A job for the stand-in libraries. Usage: double_job [WORD...]
 *
 * It launches on each GPU in turn until its standard input ends, prints "done" and exits with 7.
 *
 *   idle, seldom             it launches never, or every 10 ms
 *   graph, conditional       it replays a graph instead, or one with a conditional node
 *   dependent                every other kernel waits for the next
 *   steps                    it waits for the GPU after every 160 ms of launches
 *   stuck                    its first kernel never ends
 *   capture, fork            it does that between launches
 *   waiter                   a second thread keeps waiting for the GPU, 50 ms at a time
 *   own-cupti, thread        it loads libcupti first; it does all this on a second thread
 *
 * A line of input is one word that takes the place of all before, or "profile" to start a profiler.
 */
#include <stdbool.h>

#include <cuda.h>
#include <cupti_callbacks.h>
#include <cupti_profiler_target.h>
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "double.h"
#include "times.h"

static atomic_bool is_over;

/* Replaces the C library's, for the injected library too. */
int fsync(int fd)
{
    const char *trouble = getenv("DOUBLE_SPOOL");
    (void)fd;
    if (!trouble)
        return 0;
    if (strcmp(trouble, "stalled") == 0) {
        puts("stalled");
        fflush(stdout);
        double_sleep(HOUR_NS);
    }
    errno = ENOSPC;
    return -1;
}

static bool has_argument(char **arguments, const char *word)
{
    while (*arguments && strcmp(*arguments, word) != 0)
        arguments++;
    return *arguments != NULL;
}

static void fork_and_wait(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        alarm(10);
        exit(0);
    }
    double_require(waitpid(child, &status, 0) == child && status == 0, "a child hangs at its exit");
}

static void launch(int device, enum double_kernel kind)
{
    cuLaunchKernel(NULL, (unsigned)device, kind, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}

static void take_step(char **arguments, int device)
{
    if (has_argument(arguments, "idle") || has_argument(arguments, "seldom"))
        double_sleep(10 * MILLISECOND_NS);
    if (has_argument(arguments, "capture")) {
        cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL);
        double_sleep(MILLISECOND_NS);
        cuStreamEndCapture(NULL, NULL);
    }
    if (has_argument(arguments, "dependent")) {
        launch(device, KERNEL_WAITS);
        double_sleep(MILLISECOND_NS);
        launch(device, KERNEL_RELEASES);
        cuStreamSynchronize(NULL);
    } else if (has_argument(arguments, "steps")) {
        int64_t until_ns = time_monotonic_ns() + 160 * MILLISECOND_NS;
        while (time_monotonic_ns() < until_ns)
            launch(device, KERNEL_PLAIN);
        cuStreamSynchronize(NULL);
    } else if (has_argument(arguments, "conditional")) {
        cuGraphConditionalHandleCreate(NULL, NULL, NULL, 0, 0);
        cuGraphLaunch((CUgraphExec)arguments, NULL);
    } else if (has_argument(arguments, "graph")) {
        cuGraphLaunch(NULL, NULL);
    } else if (!has_argument(arguments, "idle")) {
        launch(device, KERNEL_PLAIN);
    }
    if (has_argument(arguments, "fork"))
        fork_and_wait();
}

static void *wait_again_and_again(void *unused)
{
    while (!is_over)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        cuStreamSynchronize((CUstream)(50 * MILLISECOND_NS));
    return unused;
}

static void CUPTIAPI ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *details)
{
    (void)data, (void)domain, (void)id, (void)details;
}

static void start_profiler(void)
{
    CUpti_SubscriberHandle subscriber;
#ifdef LINKS_CUPTI
    cuptiProfilerInitialize(NULL);
    __typeof__(&cuptiSubscribe) subscribe = cuptiSubscribe;
#else
    __typeof__(&cuptiSubscribe) subscribe;
    void *address = dlsym(dlopen(getenv("DOUBLE_CUPTI"), RTLD_NOW), "cuptiSubscribe");
    memcpy(&subscribe, &address, sizeof address);
#endif
    double_require(subscribe(&subscriber, ignore, NULL) == CUPTI_SUCCESS, "the profiler lost");
    double_work.has_profiler = true;
}

/* Returns false at the input's end. */
static bool obey_input(char ***arguments)
{
    static char line[64], *words[2] = {line};
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) == 0)
        return true;
    ssize_t length = read(STDIN_FILENO, line, sizeof line - 1);
    line[length > 0 ? length - 1 : 0] = '\0';
    if (strcmp(line, "profile") == 0)
        start_profiler();
    else if (strcmp(line, "stuck") == 0)
        launch(0, KERNEL_WAITS);
    else
        *arguments = words;
    return length > 0;
}

static void *work(void *argument_list)
{
    char **arguments = argument_list;
    pthread_t waiter;
    bool has_waiter = has_argument(arguments, "waiter");
    if (has_argument(arguments, "own-cupti"))
        double_require(dlopen(getenv("DOUBLE_CUPTI"), RTLD_NOW) != NULL, "no libcupti");
    cuInit(0);
    if (has_argument(arguments, "stuck"))
        launch(0, KERNEL_WAITS);
    if (has_waiter)
        double_require(pthread_create(&waiter, NULL, wait_again_and_again, NULL) == 0, "no thread");
    int steps = 0;
    do
        take_step(arguments, steps++ % double_setting("DOUBLE_GPUS", 1));
    while (obey_input(&arguments));
    is_over = true;
    if (has_waiter)
        pthread_join(waiter, NULL);
    return NULL;
}

int main(int count, char **arguments)
{
    (void)count;
    pthread_t thread;
    if (has_argument(arguments, "thread"))
        double_require(pthread_create(&thread, NULL, work, arguments) == 0 &&
                           pthread_join(thread, NULL) == 0,
                       "no thread");
    else
        work(arguments);
    puts("done");
    return 7;
}
