#include "gpus.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "alignment.h"
#include "batch_reader.h"
#include "hash.h"
#include "interval.h"
#include "log.h"
#include "spool_owners.h"
#include "spool_writer.h"
#include "times.h"
#include "trace_batch.h"

#define COUNTER_BYTES_A_ROW 30 /* on top of what the job sent */

static bool open_vendor(struct gpus *gpus, struct failure *failure)
{
    struct problem problem;
    CUresult (*initialise)(unsigned flags);
    unsetenv("CUDA_INJECTION64_PATH");
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *address = driver ? dlsym(driver, "cuInit") : NULL;
    if (!address || !vendor_open_driver(&gpus->vendor))
        return FAIL(failure, "libcuda.so.1 is missing or too old; install the NVIDIA driver");
    if (!vendor_open_cupti(&gpus->vendor, gpus->options.cupti, &problem))
        return FAIL(failure, "%s", problem.text.message);
    if (!vendor_open_sampling(&gpus->vendor))
        return FAIL(failure, "%s", gpus->vendor.too_old.text.message);
    memcpy(&initialise, &address, sizeof address);
    CUresult result = initialise(0);
    if (result == CUDA_SUCCESS)
        result = gpus->vendor.cuDeviceGetCount(&gpus->count);
    return result == CUDA_SUCCESS ||
           FAIL(failure, "CUDA does not start (error %d); try nvidia-smi", (int)result);
}

static bool take_counters(struct gpus *gpus, const struct gpu *gpu, enum counted wanted,
                          int64_t interval_ns, struct problem *problem)
{
    if (device_can_be_measured(&gpus->vendor, gpu->ordinal, problem) &&
        pm_sampling_aim(gpus->counters, gpu->ordinal, wanted, problem) &&
        pm_sampling_take(gpus->counters, interval_ns, problem))
        return true;
    if (problem->code == PROBLEM_COUNTERS_FORBIDDEN)
        failure_set(&problem->text, "the node's sampler may not read the counters; give it "
                                    "CAP_PERFMON, or CAP_SYS_ADMIN before driver 565");
    return false;
}

/* Any other obstacle may pass, or be one GPU's alone. */
static bool may_read_counters(struct gpus *gpus, struct failure *failure)
{
    struct problem problem;
    bool is_forbidden = gpus->count > 0 &&
                        !take_counters(gpus, gpus->items, COUNTED_LOADS_AND_STORES,
                                       PROTOCOL_COARSEST_INTERVAL_NS, &problem) &&
                        problem.code == PROBLEM_COUNTERS_FORBIDDEN;
    pm_sampling_release(gpus->counters);
    return !is_forbidden || FAIL(failure, "%s", problem.text.message);
}

bool gpus_open(struct gpus *gpus, const char *spool, struct failure *failure)
{
    gpus->spool = spool;
    options_read(&gpus->options);
    log_set_path(*gpus->options.log ? gpus->options.log : NULL);
    if (!open_vendor(gpus, failure) || !tenants_open(&gpus->tenants, failure))
        return false;
    gpus->counters = pm_sampling_create(&gpus->vendor, gpus->options.oldest_counters);
    gpus->items = calloc((size_t)gpus->count + 1, sizeof *gpus->items);
    if (!gpus->counters || !gpus->items || !stop_signal_init(&gpus->never))
        return FAIL(failure, "out of memory");
    for (int i = 0; i < gpus->count; i++) {
        gpus->items[i].ordinal = i;
        device_describe(&gpus->vendor, i, &gpus->items[i].device);
    }
    return may_read_counters(gpus, failure);
}

void gpus_close(struct gpus *gpus)
{
    pm_sampling_destroy(gpus->counters);
    free(gpus->items);
    log_set_path(NULL);
}

struct gpu *gpus_find(struct gpus *gpus, const char *uuid)
{
    for (int i = 0; *uuid && i < gpus->count; i++)
        if (strcmp(gpus->items[i].device.uuid, uuid) == 0)
            return &gpus->items[i];
    return NULL;
}

bool gpus_admit(const struct gpus *gpus, const struct gpu *gpu, const struct ucred *peer,
                struct problem *problem)
{
    if (!allowance_remains(&gpu->allowance, peer->uid))
        return problem_set(problem, PROBLEM_SAMPLER_LIMIT, NULL);
    return tenants_allow(&gpus->tenants, gpu->device.uuid, peer, problem);
}

static struct counter_rotation *rotation_of(struct gpu *gpu, pid_t job)
{
    struct job_rotation *found = gpu->rotations;
    for (struct job_rotation *each = found; each < gpu->rotations + GPUS_MOST_JOBS; each++)
        if (found->job != job && (each->job == job || each->used_ns < found->used_ns))
            found = each;
    if (found->job != job)
        *found = (struct job_rotation){.job = job};
    found->used_ns = time_monotonic_ns();
    return &found->rotation;
}

bool gpus_sample(struct gpus *gpus, struct gpu *gpu, const struct ucred *peer, int64_t interval_ns,
                 int64_t times_ns[2], struct problem *problem)
{
    const char *uuid = gpu->device.uuid;
    gpu->job = peer->pid;
    interval_ns = protocol_interval_ns(interval_ns);
    bool is_sampled = take_counters(gpus, gpu, rotation_next(rotation_of(gpu, peer->pid)),
                                    interval_ns, problem) &&
                      tenants_allow(&gpus->tenants, uuid, peer, problem);
    times_ns[0] = time_now_ns();
    is_sampled =
        is_sampled && pm_sampling_run(gpus->counters, WINDOW_SAMPLES, &gpus->never, problem);
    times_ns[1] = time_now_ns();
    if (is_sampled && tenants_allow(&gpus->tenants, uuid, peer, problem))
        return true;
    pm_sampling_release(gpus->counters);
    return false;
}

bool gpus_read(struct gpus *gpus, struct samples *samples, struct problem *problem)
{
    bool is_decoded =
        samples && pm_sampling_decode(gpus->counters, WINDOW_SAMPLES, samples, problem);
    pm_sampling_release(gpus->counters);
    return !samples || (is_decoded && pm_sampling_evaluate(gpus->counters, samples, problem));
}

/* Of what the job claims, only its run, its host, its rank and its libraries are kept. */
static bool write_window(struct gpus *gpus, struct gpu *gpu, const struct ucred *peer,
                         const struct batch *claimed, const struct window *window,
                         struct problem *problem)
{
    char id[40], user[SPOOL_USER_BYTES];
    struct failure failure;
    snprintf(id, sizeof id, "%016" PRIx64 "%016" PRIx64 "-0", hash_random(), hash_random());
    spool_owner_name(peer->uid, user);
    struct batch batch = {.id = id,
                          .time_ns = window->origin_ns,
                          .run = claimed->run,
                          .source = {.host = claimed->source.host,
                                     .rank = claimed->source.rank,
                                     .libraries = claimed->source.libraries,
                                     .library_count = claimed->source.library_count}};
    batch.run.user = user;
    window_fill_batch(window, &batch);
    device_fill_source(&gpu->device, &gpus->vendor, &batch.source);
    return spool_write_private(gpus->spool, &batch, &failure) ||
           problem_set(problem, PROBLEM_SPOOL_FAILED, failure.message);
}

static bool join(struct gpus *gpus, struct gpu *gpu, const struct ucred *peer,
                 const struct batch *claimed, const struct joining *joining,
                 struct window_news *news, struct problem *problem)
{
    struct window window;
    trace_select(joining->trace, joining->device, joining->samples->counted);
    log_recording(gpus->options.record, ++gpus->windows, joining->samples, joining->trace);
    if (!alignment_holds(joining->samples, joining->trace))
        return problem_set(problem, PROBLEM_WINDOW_LOST,
                           "the job's clock and the sampler's disagree");
    enum window_status status = joining_run(joining, rotation_of(gpu, peer->pid), &window, news);
    if (status != WINDOW_OK)
        return problem_set(problem, PROBLEM_WINDOW_LOST, joining_explain(status));
    log_line("window on GPU %d: %zu of %zu launches measured", gpu->ordinal,
             window.outcomes[OUTCOME_MEASURED], window.row_count);
    bool is_written =
        window.row_count == 0 || write_window(gpus, gpu, peer, claimed, &window, problem);
    allowance_spend(&gpu->allowance, peer->uid, window.row_count * COUNTER_BYTES_A_ROW);
    window_free(&window);
    return is_written;
}

bool gpus_store(struct gpus *gpus, struct gpu *gpu, const struct ucred *peer,
                const struct samples *samples, const struct message *trace,
                struct window_news *news, struct problem *problem)
{
    struct batch *claimed = NULL;
    struct trace launches = {0};
    struct failure cause = {"its launches cannot be true"};
    int64_t gap_ns = trace->numbers[0];
    bool is_stored = false;
    allowance_spend(&gpu->allowance, peer->uid, trace->text_bytes);
    if (gap_ns <= 30 * DAY_NS &&
        batch_read(trace->text, trace->text_bytes, &claimed, &cause) == BATCH_READ_OK &&
        trace_batch_read(&launches, claimed))
        is_stored =
            join(gpus, gpu, peer, claimed,
                 &(struct joining){samples, &launches, 0, gpu->device.sms, gap_ns}, news, problem);
    else
        problem_set(problem, PROBLEM_WINDOW_LOST, cause.message);
    trace_free(&launches);
    batch_read_free(claimed);
    return is_stored;
}
