/* The checks that need the GPU. Most come from one measurement by the library, which itself reports
 * why it could not measure. So the doctor meets exactly what a job would. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "access.h"
#include "api.h"
#include "checks.h"
#include "hash.h"
#include "json_writer.h"
#include "probe_process.h"
#include "run/libraries.h"
#include "run/run_spool.h"
#include "times.h"

#define OLDEST_CUDA 12060
#define OLDEST_CAPABILITY 75
#define TOLERANCE 0.02
#define LONGEST_PROBE_NS (20 * SECOND_NS)
#define LONGEST_TROUBLED_PROBE_NS (5 * SECOND_NS)
#define SMALL_FILE_BYTES 65536

/* The library's problems that fail one of the earlier checks, and not just the measurement. */
static const struct {
    const char *code;
    enum check check;
} causes[] = {
    {"cupti_missing", CHECK_LIBCUPTI},
    {"cupti_too_old", CHECK_LIBCUPTI},
    {"cupti_failed", CHECK_LIBCUPTI},
    {"gpu_unsupported", CHECK_GPU},
    {"mig", CHECK_GPU},
    {"mps", CHECK_GPU},
    {"counters_forbidden", CHECK_PERMISSION},
    {"counters_busy", CHECK_COUNTERS},
};

/* What a measurement gave. */
struct outcome {
    struct verdict_figures figures;
    struct failure problems[CHECK_COUNT]; /* "" where a check had none */
    bool has_cause;                       /* ... other than the measurement */
};

static void read_outcome(struct outcome *outcome, const cJSON *figures, const cJSON *problems)
{
    const cJSON *problem;
    *outcome = (struct outcome){.figures = api_figures(figures)};
    cJSON_ArrayForEach(problem, problems)
    {
        enum check check = CHECK_MEASUREMENT;
        for (size_t i = 0; i < COUNT_OF(causes); i++)
            if (strcmp(api_text(problem, "code", ""), causes[i].code) == 0)
                check = causes[i].check;
        failure_set(&outcome->problems[check], "%s", api_text(problem, "message", ""));
        outcome->has_cause |= check != CHECK_MEASUREMENT;
    }
}

static double degree_of(const struct outcome *outcome)
{
    return isnan(outcome->figures.degree) ? outcome->figures.all_degree : outcome->figures.degree;
}

static bool is_measured(const struct outcome *outcome)
{
    return outcome->figures.measured_launches > 0;
}

/* Waiting helps only if the counters are busy. */
static bool is_settled(const struct outcome *outcome, int64_t elapsed_ns)
{
    if (*outcome->problems[CHECK_COUNTERS].message && !is_measured(outcome))
        return elapsed_ns > LONGEST_TROUBLED_PROBE_NS;
    return is_measured(outcome) || outcome->has_cause || elapsed_ns > LONGEST_PROBE_NS;
}

static void judge_degree(struct checklist *checklist, const struct outcome *outcome,
                         const char *how)
{
    double degree = degree_of(outcome);
    bool agrees = fabs(degree / PROBE_DEGREE - 1) <= TOLERANCE;
    checklist_note(checklist, CHECK_MEASUREMENT, agrees ? FINE : FAILED,
                   agrees ? NULL
                          : "try again on an idle GPU, chosen with CUDA_VISIBLE_DEVICES; if it "
                            "stays wrong, do not trust this machine's figures",
                   "degree %.2f over %.0f launches%s, where arithmetic gives %d", degree,
                   outcome->figures.measured_launches, how, PROBE_DEGREE);
}

static void judge_holders(struct checklist *checklist, const struct outcome *outcome)
{
    struct buffer holders = {0};
    access_list_holders(&holders);
    const char *names = holders.length ? buffer_text(&holders) : "a program not visible from here";
    if (*outcome->problems[CHECK_COUNTERS].message)
        checklist_note(checklist, CHECK_COUNTERS, is_measured(outcome) ? WARNING : FAILED,
                       "give dcgm-exporter the file share/bankwatch/dcgm-counters.csv, run dcgmi "
                       "profile --pause, or let the profiler finish",
                       "%sheld, most likely by %s", is_measured(outcome) ? "at times " : "", names);
    else if (is_measured(outcome))
        checklist_note(checklist, CHECK_COUNTERS, FINE, NULL, "free%s%s",
                       holders.length ? ", even beside " : "", buffer_text(&holders));
    buffer_free(&holders);
}

/* The permission is judged separately, as a user needs none where there is a sampler. */
static void judge(struct checklist *checklist, const struct probe *probe,
                  const struct outcome *outcome, const char *how)
{
    const char *own_problem = outcome->problems[CHECK_MEASUREMENT].message;
    const enum check told[] = {CHECK_GPU, CHECK_LIBCUPTI};
    for (size_t i = 0; i < COUNT_OF(told); i++)
        if (*outcome->problems[told[i]].message)
            checklist_note(checklist, told[i], is_measured(outcome) ? WARNING : FAILED, NULL, "%s",
                           outcome->problems[told[i]].message);
    judge_holders(checklist, outcome);
    if (*probe->failure.message)
        checklist_note(checklist, CHECK_MEASUREMENT, FAILED,
                       "see that other CUDA programs run here, and that the GPU has memory free",
                       "%s", probe->failure.message);
    else if (is_measured(outcome))
        judge_degree(checklist, outcome, how);
    else if (!outcome->has_cause)
        checklist_note(checklist, CHECK_MEASUREMENT, FAILED,
                       *own_problem ? NULL : "run a job with BANKWATCH_LOG=FILE, and read that",
                       "nothing was measured%s%s%s", how, *own_problem ? ": " : "", own_problem);
}

/* Measuring by the library alone, into a private spool. */
struct alone {
    struct run_spool run_spool;
    struct outcome outcome;
};

static bool has_enough_alone(void *context, int64_t elapsed_ns)
{
    struct alone *alone = context;
    struct buffer text = {0};
    run_spool_collect(&alone->run_spool, false);
    json_open_object(&text, NULL);
    summary_write(&text, alone->run_spool.summary);
    json_close_object(&text);
    cJSON *json = cJSON_Parse(buffer_text(&text));
    read_outcome(&alone->outcome, api_member(json, "total"), api_member(json, "problems"));
    cJSON_Delete(json);
    buffer_free(&text);
    return is_settled(&alone->outcome, elapsed_ns);
}

/* The library's log names the libcupti that it chose. */
static void note_libcupti(struct checklist *checklist, const char *log_path)
{
    static const char mark[] = "] using ";
    struct buffer log = {0};
    buffer_read_file(&log, log_path, SMALL_FILE_BYTES);
    const char *found = strstr(buffer_text(&log), mark);
    if (found) {
        found += strlen(mark);
        checklist_note(checklist, CHECK_LIBCUPTI, FINE, NULL, "%.*s", (int)strcspn(found, "\n"),
                       found);
    }
    buffer_free(&log);
}

static bool measure_alone(struct checklist *checklist, const char *library, enum attempt *attempt)
{
    struct alone alone = {0};
    struct probe probe;
    struct failure failure;
    char log[PATH_MAX + 8];
    bool goes_on = true;
    if (run_spool_open(&alone.run_spool, &failure)) {
        snprintf(log, sizeof log, "%s/log", alone.run_spool.folder);
        goes_on = probe_process_run(&(struct probe_process){library, alone.run_spool.folder,
                                                            PROBE_WORKLOAD, log, has_enough_alone,
                                                            &alone},
                                    &probe);
        has_enough_alone(&alone, 0);
        note_libcupti(checklist, log);
        judge(checklist, &probe, &alone.outcome, "");
        if (is_measured(&alone.outcome))
            *attempt = ALLOWED;
        else if (*alone.outcome.problems[CHECK_PERMISSION].message)
            *attempt = FORBIDDEN;
    } else {
        checklist_note(checklist, CHECK_MEASUREMENT, FAILED, NULL, "%s", failure.message);
    }
    run_spool_close(&alone.run_spool, false);
    return goes_on;
}

/* Measuring by the node's sampler. A job may not read its files, so the daemon is asked. */
struct served {
    struct http_client *client;
    struct buffer path;
    int64_t next_question_ns;
    struct outcome outcome;
};

static bool has_enough_served(void *context, int64_t elapsed_ns)
{
    struct served *served = context;
    struct api_reply reply = {0};
    struct failure failure;
    if (elapsed_ns < served->next_question_ns)
        return false;
    served->next_question_ns = elapsed_ns + SECOND_NS / 2;
    if (api_get(served->client, &served->path, &reply, &failure))
        read_outcome(&served->outcome, reply.json, api_member(reply.json, "problems"));
    api_reply_free(&reply);
    return is_settled(&served->outcome, elapsed_ns);
}

static bool measure_served(struct checklist *checklist, const struct settings *settings,
                           const char *library)
{
    struct failure failure;
    struct served served = {.client = api_connect(settings, NULL, &failure)};
    struct probe probe;
    char run[32];
    if (!served.client) {
        checklist_note(checklist, CHECK_DAEMON, FAILED, NULL, "%s", failure.message);
        return true;
    }
    snprintf(run, sizeof run, "doctor-%016" PRIx64, hash_random());
    buffer_format(&served.path, "/api/v1/runs/%s", run);
    failure_set(&served.outcome.problems[CHECK_MEASUREMENT],
                "no batch reached the daemon; see the logs of the sampler and the shipper");
    bool goes_on =
        probe_process_run(&(struct probe_process){library, settings_text(settings, SETTING_SPOOL),
                                                  run, NULL, has_enough_served, &served},
                          &probe);
    judge(checklist, &probe, &served.outcome, " through the sampler");
    if (*served.outcome.problems[CHECK_PERMISSION].message)
        checklist_note(checklist, CHECK_PERMISSION, FAILED,
                       "give the sampler CAP_PERFMON, or CAP_SYS_ADMIN before driver 565",
                       "the counters were refused, although there is a sampler");
    buffer_free(&served.path);
    http_client_destroy(served.client);
    return goes_on;
}

static void judge_survey(struct checklist *checklist, const struct probe *probe)
{
    const char *failure = probe->failure.message;
    if (*failure && probe->step < PROBE_FINDING_GPU) {
        checklist_note(checklist, CHECK_DRIVER, FAILED,
                       probe->step == PROBE_STARTING_DRIVER
                           ? "see that nvidia-smi works; a driver's upgrade needs a reboot"
                           : "install NVIDIA's driver, or start the container with its GPUs",
                       "%s", failure);
        return;
    }
    bool is_old = probe->cuda_version < OLDEST_CUDA;
    checklist_note(checklist, CHECK_DRIVER, is_old ? WARNING : FINE,
                   is_old ? "install driver 560 or later, for CUDA 12.6" : NULL, "for CUDA %d.%d",
                   probe->cuda_version / 1000, probe->cuda_version % 1000 / 10);
    is_old = probe->capability < OLDEST_CAPABILITY;
    if (*failure)
        checklist_note(checklist, CHECK_GPU, FAILED,
                       "check CUDA_VISIBLE_DEVICES, and that this job or container was given a GPU",
                       "%s", failure);
    else
        checklist_note(checklist, CHECK_GPU, is_old ? FAILED : FINE,
                       is_old ? "use Turing (7.5) or later, or import Nsight Compute's files"
                              : NULL,
                       "%s, compute capability %d.%d, the first of %d", probe->model,
                       probe->capability / 10, probe->capability % 10, probe->gpu_count);
}

static bool survey(struct checklist *checklist, const struct settings *settings, char *library)
{
    struct failure failure;
    struct probe probe = {0};
    if (libraries_find_collector(settings, library, &failure)) {
        if (!probe_process_run(&(struct probe_process){.library = library}, &probe))
            return false;
        if (probe.step == PROBE_LOADING_LIBRARY)
            checklist_note(checklist, CHECK_LIBRARY, FAILED,
                           "install the libbankwatch.so of a release, or set --library", "%s",
                           probe.failure.message);
        checklist_note(checklist, CHECK_LIBRARY, FINE, NULL, "%s", library);
    } else {
        checklist_note(checklist, CHECK_LIBRARY, FAILED, NULL, "%s", failure.message);
    }
    if (checklist->of[CHECK_LIBRARY].health == FAILED &&
        !probe_process_run(&(struct probe_process){0}, &probe))
        return false;
    judge_survey(checklist, &probe);
    return true;
}

static void check_explain(struct checklist *checklist, const struct settings *settings)
{
    char library[PATH_MAX], sanitizer[PATH_MAX];
    struct failure failure;
    bool is_found = libraries_find_explainer(settings, library, sanitizer, &failure);
    checklist_note(checklist, CHECK_EXPLAIN, is_found ? FINE : SKIPPED, NULL, "%s",
                   is_found ? sanitizer : failure.message);
}

bool check_gpu(struct checklist *checklist, const struct settings *settings, bool has_sampler,
               bool can_read)
{
    char library[PATH_MAX];
    enum attempt attempt = NOT_TRIED;
    check_explain(checklist, settings);
    if (!survey(checklist, settings, library))
        return false;
    if (checklist->of[CHECK_LIBRARY].health == FINE && checklist->of[CHECK_GPU].health == FINE &&
        !measure_alone(checklist, library, &attempt))
        return false;

    struct buffer parameters = {0};
    buffer_read_file(&parameters, "/proc/driver/nvidia/params", SMALL_FILE_BYTES);
    access_judge(checklist, buffer_text(&parameters), attempt, has_sampler);
    buffer_free(&parameters);

    if (!has_sampler || attempt == NOT_TRIED)
        return true;
    if (can_read)
        return measure_served(checklist, settings, library);
    checklist_note(checklist, CHECK_SAMPLER, WARNING, "give --server, and a token that may read",
                   "listens, but what it measures can be checked only through the daemon");
    return true;
}
