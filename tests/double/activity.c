/* Stands in for libcupti's subscriber and activity calls. Without sampling.c and with VERSION, it
 * is a libcupti too old to sample. */
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "cupti_double.h"
#include "times.h"

#ifndef VERSION
#define VERSION double_setting("DOUBLE_CUPTI_VERSION", 130001)
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_subscribed, has_straggler, is_detached, shares_buffers;
static atomic_int replays_when_disabled = -1; /* -1 unless tracing has ended since attaching */
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc return_buffer;
static uint8_t *buffer;
static size_t buffer_bytes, used_bytes;
static int64_t latest_record_ns;

static void hand_back(void)
{
    if (buffer)
        return_buffer(NULL, 0, buffer, buffer_bytes, used_bytes);
    buffer = NULL;
    buffer_bytes = used_bytes = 0;
}

static void record_launch(int device, int64_t start_ns, int64_t duration_ns)
{
    CUpti_ActivityKernel9 record = {
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        .start = (uint64_t)start_ns,
        .end = (uint64_t)(start_ns + duration_ns),
        .deviceId = (uint32_t)device,
        .gridX = 1,
        .gridY = 1,
        .gridZ = 1,
        .blockX = 32,
        .blockY = 1,
        .blockZ = 1,
        .staticSharedMemory = 128,
        .registersPerThread = 40,
        .name = "stand_in",
    };
    size_t most_records;
    bool floods = double_setting("DOUBLE_FLOOD", 0);
    pthread_mutex_lock(&mutex);
    if (double_work.is_traced && (floods || used_bytes + sizeof record > buffer_bytes)) {
        hand_back();
        request_buffer(&buffer, &buffer_bytes, &most_records);
    }
    if (double_work.is_traced && buffer) {
        *(CUpti_ActivityKernel9 *)(buffer + used_bytes) = record;
        used_bytes += sizeof record;
        latest_record_ns = time_monotonic_ns();
    }
    pthread_mutex_unlock(&mutex);
}

static void hear_launch(int device, int64_t start_ns)
{
    record_launch(device, start_ns, DOUBLE_LAUNCH_NS);
}

/* The real one takes milliseconds, and would deadlock or crash the job. */
static void require_standstill(void)
{
    for (int look = 0; look < 2; look++) {
        double_require(double_work.calls_under_way == 0, "a thread is inside a call");
        double_require(double_work.kernels_waiting == 0, "a kernel waits for a later launch");
        double_require(!double_work.has_profiler, "the job's profiler is running");
        double_sleep(MILLISECOND_NS);
    }
}

bool double_is_detached(void)
{
    return is_detached;
}

CUptiResult cuptiFinalize(void)
{
    MAYBE_FAIL();
    require_standstill();
    double_require(!double_work.has_started_profiler, "detaching with the profiler started");
    double_require(replays_when_disabled <= 0,
                   "detaching after a traced graph was replayed without tracing");
    pthread_mutex_lock(&mutex);
    hand_back();
    double_work.is_traced = is_subscribed = shares_buffers = false;
    pthread_mutex_unlock(&mutex);
    double_calls_subscribe(NULL, NULL);
    replays_when_disabled = -1;
    is_detached = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    MAYBE_FAIL();
    *version = (uint32_t)VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    MAYBE_FAIL();
    *handle = NULL;
    if (atomic_exchange(&is_subscribed, true))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    /* A job's own profiler attaches at its own risk. */
    if (atomic_exchange(&is_detached, false) && gettid() != getpid())
        require_standstill();
    double_calls_subscribe(callback, data);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    MAYBE_FAIL();
    (void)handle;
    double_require(atomic_exchange(&is_subscribed, false), "unsubscribing twice");
    double_calls_subscribe(NULL, NULL);
    if (has_straggler) {
        double_work.is_traced = true;
        record_launch(0, time_now_ns(), HOUR_NS);
        double_work.is_traced = has_straggler = false;
    }
    return CUPTI_SUCCESS;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): as CUPTI declares it */
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *bytes, void *value)
{
    MAYBE_FAIL();
    double_require(attribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER && *bytes == 1,
                   "an unknown attribute");
    double_require(is_subscribed && !double_work.is_traced, "changing the buffers of a trace");
    shares_buffers = !*(uint8_t *)value;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    MAYBE_FAIL();
    pthread_mutex_lock(&mutex);
    request_buffer = request;
    return_buffer = complete;
    pthread_mutex_unlock(&mutex);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    MAYBE_FAIL();
    double_require(kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "a kind that serialises");
    double_require(is_subscribed, "tracing without the subscriber's slot");
    double_work.is_traced = true;
    double_set_listener(hear_launch);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    MAYBE_FAIL();
    (void)kind;
    double_require(!double_work.has_profiler, "ending the trace of the job's profiler");
    double_work.is_traced = false;
    replays_when_disabled = double_work.graph_replays;
    has_straggler = double_setting("DOUBLE_STRAGGLER", 0);
    return CUPTI_SUCCESS;
}

static void hand_back_foreign_buffer(void)
{
    static _Alignas(65536) volatile uint8_t foreign[65536];
    return_buffer(NULL, 0, (uint8_t *)foreign, sizeof foreign, 0);
    foreign[0]++; /* which crashes if it has been unmapped */
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    MAYBE_FAIL();
    (void)flag;
    double_require(is_subscribed, "flushing what may be another tool's records");
    double_require(shares_buffers || VERSION < 130000, "flushing the buffers of running threads");
    if (double_setting("DOUBLE_FOREIGN_BUFFER", 0))
        hand_back_foreign_buffer();
    /* With DOUBLE_ENDLESS_FLUSH it goes on until the job leaves a gap in its records. */
    for (bool is_behind = true; is_behind;) {
        pthread_mutex_lock(&mutex);
        hand_back();
        is_behind = double_work.is_traced && double_setting("DOUBLE_ENDLESS_FLUSH", 0) &&
                    time_monotonic_ns() - latest_record_ns < 5 * MILLISECOND_NS;
        pthread_mutex_unlock(&mutex);
        if (is_behind)
            double_sleep(MILLISECOND_NS);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t bytes, CUpti_Activity **record)
{
    MAYBE_FAIL();
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(CUpti_ActivityKernel9) : records;
    if (next >= records + bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    MAYBE_FAIL();
    (void)context, (void)stream;
    *dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    MAYBE_FAIL();
    (void)result;
    *text = "a stand-in error";
    return CUPTI_SUCCESS;
}
