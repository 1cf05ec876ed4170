#include "tracer.h"

#include <cupti_driver_cbid.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "call_gate.h"
#include "flush_limit.h"
#include "local_memory.h"
#include "log.h"
#include "times.h"
#include "trace_buffers.h"

/* CUPTI hands a buffer back only when every launch in it has finished. So the first ones are
 * small, to show soon that the GPU has reached the traced launches, and later ones grow. */
#define FIRST_BUFFER_BYTES ((size_t)1024)
#define LARGEST_BUFFER_BYTES ((size_t)128 * 1024)

/* A launch takes this long only behind a full queue. */
#define LAUNCH_PATIENCE_NS SECOND_NS

/* The records of several threads' graphs can be mixed. */
#define RECENT_CALLS 256

/* 24 bytes each. */
#define MOST_LAUNCHES 1000000

/* The mutex guards what follows it; CUPTI is never called while it is held. */
static struct {
    const struct vendor *vendor;
    CUpti_SubscriberHandle subscriber;
    bool has_slot;        /* without it, the records may be another tool's */
    CUptiResult detached; /* what cuptiFinalize gave */
    pthread_mutex_t mutex;
    struct trace trace;
    struct tracer_progress progress;
    struct flush_limit limit;
    bool has_flooded;
    struct trace_buffers buffers;
    size_t next_buffer_bytes;
    int64_t stopped_ns;
    uint32_t recent_calls[RECENT_CALLS]; /* CUPTI's numbers for those that made records */
    bool is_cut_off;                     /* new launches are not wanted */
    bool has_refused;                    /* a buffer, for that reason */
} tracer = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local bool is_detaching;

/* With the mutex held. */
static void note_loss(const char *cause)
{
    if (!tracer.progress.lost)
        log_line("launch records are lost: %s", cause);
    tracer.progress.lost = true;
}

/* Runs on the job's thread, inside a launch. */
static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    int64_t now_ns = time_monotonic_ns();
    pthread_mutex_lock(&tracer.mutex);
    bool is_allowed = flush_limit_allows_buffer(&tracer.limit, tracer.next_buffer_bytes, now_ns);
    tracer.has_flooded |= flush_limit_is_flooded(&tracer.limit, now_ns);
    *buffer = is_allowed && !tracer.is_cut_off
                  ? trace_buffers_add(&tracer.buffers, tracer.next_buffer_bytes)
                  : NULL;
    *bytes = *buffer ? tracer.next_buffer_bytes : 0;
    *most_records = 0;
    tracer.progress.launched = true;
    if (!*buffer && !tracer.is_cut_off)
        note_loss("they came too fast");
    tracer.has_refused |= tracer.is_cut_off;
    if (tracer.next_buffer_bytes < LARGEST_BUFFER_BYTES)
        tracer.next_buffer_bytes *= 2;
    pthread_mutex_unlock(&tracer.mutex);
}

static void keep_record(const CUpti_ActivityKernel9 *record)
{
    uint32_t *recent_call = &tracer.recent_calls[record->correlationId % RECENT_CALLS];
    struct launch launch = {
        .start_ns = (int64_t)record->start,
        .end_ns = (int64_t)record->end,
        .device = (uint16_t)record->deviceId,
        .in_graph = record->graphId != 0,
        .follows_in_graph = record->graphId != 0 && record->correlationId == *recent_call,
    };
    *recent_call = record->correlationId;
    if (launch.start_ns <= 0 || launch.end_ns <= launch.start_ns)
        return; /* unfinished */
    if (record->deviceId >= TRACE_MAX_DEVICES)
        return;
    tracer.progress.devices |= UINT64_C(1) << record->deviceId;
    /* Replays of a graph after tracing has stopped overwrite the end times of its last traced one,
     * until that is flushed. After a flood this takes a while, which is no lag of the GPU's. */
    bool may_be_overwritten = launch.in_graph && launch.end_ns > tracer.stopped_ns;
    int64_t busy_ns = may_be_overwritten && tracer.has_flooded ? launch.start_ns : launch.end_ns;
    if (busy_ns - tracer.stopped_ns > tracer.progress.lag_ns)
        tracer.progress.lag_ns = busy_ns - tracer.stopped_ns;
    if (launch.start_ns > tracer.progress.latest_start_ns)
        tracer.progress.latest_start_ns = launch.start_ns;
    if (may_be_overwritten)
        return;
    struct batch_kernel kernel = {
        .symbol = record->name && *record->name ? record->name : "(unnamed)",
        .grid = {record->gridX, record->gridY, record->gridZ},
        .block = {record->blockX, record->blockY, record->blockZ},
        .shared_bytes = (int64_t)record->staticSharedMemory + record->dynamicSharedMemory,
        .registers = record->registersPerThread,
        .represents = NAN,
    };
    if (tracer.trace.launch_count >= MOST_LAUNCHES || !trace_add(&tracer.trace, launch, &kernel))
        note_loss("there are too many");
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                                 size_t valid_bytes)
{
    size_t dropped = 0;
    CUpti_Activity *record = NULL;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    tracer.vendor->cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    while (valid_bytes > 0 && (result = tracer.vendor->cuptiActivityGetNextRecord(
                                   buffer, valid_bytes, &record)) == CUPTI_SUCCESS) {
        if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            continue;
        /* Later versions of the record only add fields at its end. */
        pthread_mutex_lock(&tracer.mutex);
        keep_record((const CUpti_ActivityKernel9 *)record);
        pthread_mutex_unlock(&tracer.mutex);
    }
    /* The second is how an unfinished record ends a buffer that was flushed by force. */
    bool is_read = result == CUPTI_ERROR_MAX_LIMIT_REACHED || result == CUPTI_ERROR_INVALID_KIND;
    pthread_mutex_lock(&tracer.mutex);
    if ((dropped > 0 && !tracer.has_refused) || !is_read)
        note_loss(is_read ? "CUPTI dropped some" : "a buffer could not be read");
    bool is_ours = trace_buffers_remove(&tracer.buffers, buffer);
    pthread_mutex_unlock(&tracer.mutex);
    if (is_ours)
        munmap(buffer, bytes);
}

/* NVIDIA asks for cuptiFinalize to be called at the end of a call into the driver. */
static void CUPTIAPI on_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *details)
{
    (void)data;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        local_memory_note_call(id, details);
    if (is_detaching && domain == CUPTI_CB_DOMAIN_DRIVER_API &&
        ((const CUpti_CallbackData *)details)->callbackSite == CUPTI_API_EXIT) {
        is_detaching = false;
        tracer.detached = tracer.vendor->cuptiFinalize();
    }
}

static struct tracer_progress read_progress(void)
{
    pthread_mutex_lock(&tracer.mutex);
    struct tracer_progress progress = tracer.progress;
    progress.pending = trace_buffers_are_awaited(&tracer.buffers);
    progress.flooded = tracer.stopped_ns == INT64_MAX &&
                       flush_limit_is_flooded(&tracer.limit, time_monotonic_ns());
    pthread_mutex_unlock(&tracer.mutex);
    return progress;
}

bool tracer_attach(const struct vendor *vendor, struct problem *problem)
{
    CUpti_SubscriberHandle subscriber;
    return CUPTI_CALL(vendor, problem, cuptiSubscribe, &subscriber, on_callback, NULL) &&
           CUPTI_CALL(vendor, problem, cuptiUnsubscribe, subscriber);
}

/* With tracing off, or at a standstill. It waits for launches, as a forced flush takes even a
 * buffer that one is still writing to, which would crash the job. */
static void flush_by_force(void)
{
    pthread_mutex_lock(&tracer.mutex);
    bool is_any_out = tracer.buffers.count > 0;
    pthread_mutex_unlock(&tracer.mutex);
    if (is_any_out && call_gate_await_launches(LAUNCH_PATIENCE_NS))
        tracer.vendor->cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

/* A launch that was under way as the last trace stopped may have left a buffer with CUPTI. It would
 * bring old records into the next trace, and take in new ones unseen. CUPTI's count of dropped
 * records outlives a detachment, until it is read. */
static void forget_last_trace(void)
{
    size_t dropped;
    tracer.vendor->cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    flush_by_force();
    pthread_mutex_lock(&tracer.mutex);
    trace_free(&tracer.trace);
    tracer.progress = (struct tracer_progress){0};
    tracer.limit = (struct flush_limit){0};
    memset(tracer.recent_calls, 0, sizeof tracer.recent_calls);
    tracer.has_flooded = tracer.is_cut_off = tracer.has_refused = false;
    trace_buffers_abandon(&tracer.buffers);
    tracer.next_buffer_bytes = FIRST_BUFFER_BYTES;
    tracer.stopped_ns = INT64_MAX;
    pthread_mutex_unlock(&tracer.mutex);
}

/* From 13.0 on, CUPTI gives each thread a buffer of its own by default, which no lock guards. Any
 * flush can then free it under a launch that has just lost the processor, and so crash the job. */
static bool share_buffers(const struct vendor *vendor, struct problem *problem)
{
    uint8_t is_per_thread = false;
    size_t bytes = sizeof is_per_thread;
    return vendor->cupti_version < VENDOR_CUPTI_13_0 ||
           CUPTI_CALL(vendor, problem, cuptiActivitySetAttribute,
                      CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &bytes, &is_per_thread);
}

static bool enable(const struct vendor *vendor, struct problem *problem)
{
    if (!share_buffers(vendor, problem) ||
        !CUPTI_CALL(vendor, problem, cuptiActivityRegisterCallbacks, give_buffer, take_buffer))
        return false;
    forget_last_trace();
    return CUPTI_CALL(vendor, problem, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

bool tracer_start(const struct vendor *vendor, struct problem *problem)
{
    if (!CUPTI_CALL(vendor, problem, cuptiSubscribe, &tracer.subscriber, on_callback, NULL))
        return false;
    tracer.vendor = vendor;
    tracer.has_slot = enable(vendor, problem);
    if (tracer.has_slot)
        local_memory_watch(vendor, tracer.subscriber);
    else
        vendor->cuptiUnsubscribe(tracer.subscriber);
    return tracer.has_slot;
}

static void set_flush(int64_t began_ns)
{
    pthread_mutex_lock(&tracer.mutex);
    flush_limit_set_flush(&tracer.limit, began_ns);
    pthread_mutex_unlock(&tracer.mutex);
}

struct tracer_progress tracer_poll(void)
{
    struct tracer_progress progress = read_progress();
    if (!tracer.has_slot || !progress.pending || progress.flooded)
        return progress;
    set_flush(time_monotonic_ns());
    tracer.vendor->cuptiActivityFlushAll(0);
    set_flush(0);
    return read_progress();
}

void tracer_learn_cost(struct attach_cost *cost, int64_t from_ns, const int64_t *wait_ends_ns,
                       size_t wait_count)
{
    pthread_mutex_lock(&tracer.mutex);
    trace_sort(&tracer.trace);
    attach_cost_learn(cost, &tracer.trace, from_ns, wait_ends_ns, wait_count);
    pthread_mutex_unlock(&tracer.mutex);
}

struct trace tracer_take(void)
{
    pthread_mutex_lock(&tracer.mutex);
    struct trace trace = tracer.trace;
    tracer.trace = (struct trace){0};
    pthread_mutex_unlock(&tracer.mutex);
    local_memory_fill_in(&trace);
    return trace;
}

void tracer_stop(void)
{
    int64_t now_ns = time_now_ns();
    pthread_mutex_lock(&tracer.mutex);
    tracer.stopped_ns = now_ns;
    pthread_mutex_unlock(&tracer.mutex);
    set_flush(time_monotonic_ns());
    tracer.vendor->cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    set_flush(0);
}

/* Whatever is still out afterwards will not come back. */
static void fetch_the_rest(void)
{
    flush_by_force();
    pthread_mutex_lock(&tracer.mutex);
    if (trace_buffers_are_awaited(&tracer.buffers))
        note_loss("CUPTI kept a buffer");
    trace_buffers_abandon(&tracer.buffers);
    pthread_mutex_unlock(&tracer.mutex);
}

void tracer_release(void)
{
    fetch_the_rest();
    tracer.has_slot = false;
    tracer.vendor->cuptiUnsubscribe(tracer.subscriber);
}

void tracer_cut_off(void)
{
    pthread_mutex_lock(&tracer.mutex);
    tracer.is_cut_off = true;
    pthread_mutex_unlock(&tracer.mutex);
    tracer.vendor->cuptiActivityFlushAll(0);
}

bool tracer_detach(void)
{
    int count;
    fetch_the_rest();
    tracer.detached = CUPTI_ERROR_UNKNOWN;
    is_detaching = true;
    if (tracer.vendor->cuptiEnableCallback(1, tracer.subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                           CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount) ==
        CUPTI_SUCCESS)
        tracer.vendor->cuDeviceGetCount(&count);
    is_detaching = false;
    tracer.has_slot = tracer.detached != CUPTI_SUCCESS;
    return !tracer.has_slot;
}
