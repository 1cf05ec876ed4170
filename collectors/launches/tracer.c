#include "tracer.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "flush_limit.h"
#include "times.h"
#include "trace_buffers.h"

/* CUPTI hands a buffer back only when every launch in it has finished. So the first ones are
 * small, to show soon that the GPU has reached the traced launches, and later ones grow. */
#define FIRST_BUFFER_BYTES ((size_t)1024)
#define LARGEST_BUFFER_BYTES ((size_t)128 * 1024)

/* 24 bytes each. */
#define MOST_LAUNCHES 1000000

/* The mutex guards what follows it; CUPTI is never called while it is held. */
static struct {
    const struct vendor *vendor;
    CUpti_SubscriberHandle subscriber;
    bool has_slot; /* without it, the records may be another tool's */
    pthread_mutex_t mutex;
    struct trace trace;
    struct tracer_progress progress;
    struct flush_limit limit;
    bool has_flooded;
    struct trace_buffers buffers;
    size_t next_buffer_bytes;
    int64_t stopped_ns;
} tracer = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* Runs on the job's thread, inside a launch. */
static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    int64_t now_ns = time_monotonic_ns();
    pthread_mutex_lock(&tracer.mutex);
    bool is_allowed = flush_limit_allows_buffer(&tracer.limit, tracer.next_buffer_bytes, now_ns);
    tracer.has_flooded |= flush_limit_is_flooded(&tracer.limit, now_ns);
    *buffer = is_allowed ? trace_buffers_add(&tracer.buffers, tracer.next_buffer_bytes) : NULL;
    *bytes = *buffer ? tracer.next_buffer_bytes : 0;
    *most_records = 0;
    tracer.progress.launched = true;
    tracer.progress.lost |= !*buffer;
    if (tracer.next_buffer_bytes < LARGEST_BUFFER_BYTES)
        tracer.next_buffer_bytes *= 2;
    pthread_mutex_unlock(&tracer.mutex);
}

static void keep_record(const CUpti_ActivityKernel9 *record)
{
    struct launch launch = {
        .start_ns = (int64_t)record->start,
        .end_ns = (int64_t)record->end,
        .device = (uint16_t)record->deviceId,
        .in_graph = record->graphId != 0,
    };
    if (launch.start_ns <= 0 || launch.end_ns <= launch.start_ns)
        return; /* unfinished */
    if (record->deviceId >= TRACER_MAX_DEVICES)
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
        .represents = NAN,
    };
    if (tracer.trace.launch_count >= MOST_LAUNCHES || !trace_add(&tracer.trace, launch, &kernel))
        tracer.progress.lost = true;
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
    tracer.progress.lost |= dropped > 0 || !is_read;
    bool is_ours = trace_buffers_remove(&tracer.buffers, buffer);
    pthread_mutex_unlock(&tracer.mutex);
    if (is_ours)
        munmap(buffer, bytes);
}

static void CUPTIAPI ignore_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                     const void *details)
{
    (void)data, (void)domain, (void)id, (void)details;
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

bool tracer_is_free(const struct vendor *vendor, struct problem *problem)
{
    CUpti_SubscriberHandle subscriber;
    return CUPTI_CALL(vendor, problem, cuptiSubscribe, &subscriber, ignore_callback, NULL) &&
           CUPTI_CALL(vendor, problem, cuptiUnsubscribe, subscriber);
}

/* A launch that was under way as the last trace stopped may have left a buffer with CUPTI. It would
 * bring old records into the next trace, and take in new ones unseen. */
static void forget_last_trace(void)
{
    if (read_progress().launched)
        tracer.vendor->cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_lock(&tracer.mutex);
    trace_free(&tracer.trace);
    tracer.progress = (struct tracer_progress){0};
    tracer.limit = (struct flush_limit){0};
    tracer.has_flooded = false;
    trace_buffers_abandon(&tracer.buffers);
    tracer.next_buffer_bytes = FIRST_BUFFER_BYTES;
    tracer.stopped_ns = INT64_MAX;
    pthread_mutex_unlock(&tracer.mutex);
}

static bool enable(const struct vendor *vendor, struct problem *problem)
{
    if (!CUPTI_CALL(vendor, problem, cuptiActivityRegisterCallbacks, give_buffer, take_buffer))
        return false;
    forget_last_trace();
    return CUPTI_CALL(vendor, problem, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

bool tracer_start(const struct vendor *vendor, struct problem *problem)
{
    if (!CUPTI_CALL(vendor, problem, cuptiSubscribe, &tracer.subscriber, ignore_callback, NULL))
        return false;
    tracer.vendor = vendor;
    tracer.has_slot = enable(vendor, problem);
    if (!tracer.has_slot)
        vendor->cuptiUnsubscribe(tracer.subscriber);
    return tracer.has_slot;
}

int64_t tracer_now_ns(void)
{
    uint64_t now_ns = 0;
    if (tracer.vendor->cuptiGetTimestamp(&now_ns) != CUPTI_SUCCESS)
        return time_now_ns(); /* which is CUPTI's clock unless another tool has replaced it */
    return (int64_t)now_ns;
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

struct trace tracer_take(void)
{
    pthread_mutex_lock(&tracer.mutex);
    struct trace trace = tracer.trace;
    tracer.trace = (struct trace){0};
    pthread_mutex_unlock(&tracer.mutex);
    return trace;
}

void tracer_stop(void)
{
    int64_t now_ns = tracer_now_ns();
    pthread_mutex_lock(&tracer.mutex);
    tracer.stopped_ns = now_ns;
    pthread_mutex_unlock(&tracer.mutex);
    set_flush(time_monotonic_ns());
    tracer.vendor->cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    set_flush(0);
}

void tracer_release(void)
{
    if (read_progress().pending)
        tracer.vendor->cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    /* Whatever is still out will not come back. */
    pthread_mutex_lock(&tracer.mutex);
    tracer.progress.lost |= trace_buffers_are_awaited(&tracer.buffers);
    trace_buffers_abandon(&tracer.buffers);
    pthread_mutex_unlock(&tracer.mutex);
    tracer.has_slot = false;
    tracer.vendor->cuptiUnsubscribe(tracer.subscriber);
}
