/* What the stand-in libraries and their job share: pretended GPUs, on which launches take real
 * time, and failures on demand.
 *
 *   DOUBLE_FAIL="FUNCTION RESULT [TIMES]"  that function fails, always or the first TIMES
 *   DOUBLE_GPUS=N, DOUBLE_MODEL=NAME, DOUBLE_MPS=1, DOUBLE_CHIP=NAME  what the GPUs are
 *   DOUBLE_CUPTI_VERSION=N                 what cuptiGetVersion gives in libcupti.so
 *   DOUBLE_ZEROS=1                         samples come back without timestamps or counts
 *   DOUBLE_MISSING_RANGES=N, DOUBLE_NO_LINES=1  ranges are lost; modules have no line tables
 *   DOUBLE_ENDLESS_FLUSH=1                 a flush never catches up with steady launches
 *   DOUBLE_FLOOD=1                         each launch takes a whole buffer for its record
 *   DOUBLE_STRAGGLER=1                     a record with a wrong end is left after each trace
 *   DOUBLE_FOREIGN_BUFFER=1                each flush also hands over another tool's buffer
 *   DOUBLE_TIMELINE=FILE                   processes that name one file share their GPUs
 *   DOUBLE_ONLY_TRACES=1                   any call to the profiler is misuse
 *   DOUBLE_ADDRESSES=FILE, DOUBLE_CUBIN=FILE  what kernels request, and their module
 *   DOUBLE_SPOOL=full|stalled              what syncing a file does
 *
 * Misuse that would crash or hang a real job aborts this one. */
#ifndef BANKWATCH_TESTS_DOUBLE_H
#define BANKWATCH_TESTS_DOUBLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define DOUBLE_LAUNCH_NS 300000

/* Launches on GPU n have degree n + 2, and take one wavefront a nanosecond for loads. */
#define DOUBLE_DEGREE(device) ((device) + 2)

/* The result that `function` is to fail with now, or 0. */
int double_failure(const char *function);

#define MAYBE_FAIL()                                                                               \
    do {                                                                                           \
        int failure = double_failure(__func__);                                                    \
        if (failure)                                                                               \
            return failure;                                                                        \
    } while (0)

/* Whether `function` is the one that DOUBLE_FAIL names. */
bool double_is_sabotaged(const char *function);

void double_require(bool condition, const char *what);
int double_setting(const char *name, int otherwise);
void double_sleep(int64_t duration_ns);

/* A job gives one of these as its grid's height, and the GPU as its width. */
enum double_kernel {
    KERNEL_PLAIN,
    KERNEL_WAITS, /* until the next of the other kind */
    KERNEL_RELEASES,
};

/* What the job is doing, by which CUPTI's attaching and detaching are judged. */
extern struct double_work {
    atomic_int calls_under_way, kernels_waiting, captures, graph_replays;
    atomic_bool has_profiler;         /* of its own */
    atomic_bool has_started_profiler; /* CUPTI's, for the counters */
    atomic_bool is_traced;
} double_work;

/* Is told of the end of each cuDeviceGetCount. */
void double_set_count_listener(void (*listener)(void));

/* Runs a launch and waits for it. */
void double_launch(int device);

/* Is told of each launch as it starts. */
void double_set_listener(void (*listener)(int device, int64_t start_ns));

enum double_call_kind {
    CALL_LAUNCH,
    CALL_BEGIN_CAPTURE,
    CALL_END_CAPTURE,
    CALL_LAUNCH_GRAPH,
    CALL_MAKE_CONTEXT,
    CALL_END_CONTEXT,
    CALL_LOAD_MODULE,
    CALL_MAKE_EVENT,
    CALL_RECORD_EVENT,
    CALL_READ_TIME,
};

/* A call to the driver, as CUPTI's callbacks see it. */
struct double_call {
    enum double_call_kind kind;
    const char *symbol; /* stays valid */
    int device;
    unsigned threads;
    bool fails;
    void *parameters; /* of the calls about events */
};

extern char double_contexts[];
#define DOUBLE_CONTEXT(device) ((CUcontext)&double_contexts[device])

void double_call(const struct double_call *call);
void double_set_caller(void (*caller)(const struct double_call *call));

/* For how long launches ran on `device` between the two times. */
int64_t double_busy_ns(int device, int64_t start_ns, int64_t end_ns);

#endif
