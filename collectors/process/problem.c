#include "problem.h"

#include <string.h>

static const struct {
    const char *name;
    bool is_final;
    const char *message;
} problems[PROBLEM_COUNT] = {
    [PROBLEM_BAD_SETTING] = {"bad_setting", false, "a BANKWATCH_ variable was not used as given"},
    [PROBLEM_CUPTI_MISSING] = {"cupti_missing", true,
                               "libcupti was not found; install CUDA's CUPTI package, or set "
                               "BANKWATCH_CUPTI to the file"},
    [PROBLEM_CUPTI_TOO_OLD] = {"cupti_too_old", true,
                               "sampling bank conflicts takes the libcupti of CUDA 12.9 or later; "
                               "run bankwatch sample with one on the node, or use a framework "
                               "built for it, or set BANKWATCH_CUPTI if the job brings none"},
    [PROBLEM_CUPTI_FAILED] = {"cupti_failed", false,
                              "a call to CUPTI failed; check that libcupti is no newer than the "
                              "driver"},
    [PROBLEM_SANITIZER] = {"sanitizer", true,
                           "CUPTI's profiler cannot load into a program with AddressSanitizer or "
                           "ThreadSanitizer; build it without to be measured"},
    [PROBLEM_GPU_UNSUPPORTED] = {"gpu_unsupported", true,
                                 "this GPU's counters cannot be sampled; that takes Turing or "
                                 "later, a libcupti that knows the chip, and neither vGPU nor "
                                 "confidential computing"},
    [PROBLEM_MPS] = {"mps", true,
                     "under MPS, other clients' kernels count as this job's; run the job without "
                     "MPS to be measured"},
    [PROBLEM_MIG] =
        {"mig", true,
         "counters are not sampled on a MIG instance; run the job on a whole GPU to be measured"},
    [PROBLEM_COUNTERS_FORBIDDEN] =
        {"counters_forbidden", false,
         "only administrators may read this GPU's counters; run bankwatch sample on the node, give "
         "the reader CAP_PERFMON, or load the driver with NVreg_RestrictProfilingToAdminUsers=0"},
    [PROBLEM_COUNTERS_BUSY] = {"counters_busy", false,
                               "another program holds this GPU's counters, such as DCGM, Nsight "
                               "or another job's window; measuring goes on once it lets go"},
    [PROBLEM_TRACER_BUSY] = {"tracer_busy", true,
                             "another profiler in this process, such as torch.profiler, uses "
                             "CUPTI; run without it to be measured from start to end"},
    [PROBLEM_NO_QUIET_MOMENT] = {"no_quiet_moment", false,
                                 "a window was left out, as the GPU never ran out of work while "
                                 "every thread was outside CUDA; to measure this job throughout, "
                                 "set BANKWATCH_ATTACH=stay"},
    [PROBLEM_CONDITIONAL_GRAPH] =
        {"conditional_graph", true,
         "the job has built a graph with a conditional node, whose kernels "
         "CUPTI does not see and can crash; run it without such nodes to "
         "be measured from start to end"},
    [PROBLEM_WINDOW_LOST] = {"window_lost", false,
                             "a window's data was unusable and was dropped; later windows make up "
                             "for it"},
    [PROBLEM_LAUNCHES_UNTRACED] = {"launches_untraced", false,
                                   "a window saw shared traffic but no launch of this process; "
                                   "its kernels are queued far ahead or never end, or another "
                                   "process uses the GPU"},
    [PROBLEM_GPU_SHARED] = {"gpu_shared", false,
                            "another context took turns on this GPU, so launches that it "
                            "interrupted have no counters; give the job the GPU to itself"},
    [PROBLEM_SPOOL_FAILED] = {"spool_failed", false,
                              "nothing was measured while the spool could not be written; check "
                              "its space and permissions, and that a shipper empties it"},
    [PROBLEM_ENDED_EARLY] = {"ended_early", false,
                             "the program ended before a window caught any of its launches; "
                             "repeat its GPU work for two seconds or more"},
    [PROBLEM_EXACT_ENDED] = {"exact_ended", false, "later launches were not measured one by one"},
    [PROBLEM_LAUNCH_STUCK] = {"launch_stuck", false,
                              "a launch has waited for seconds; kernels that depend on each other "
                              "cannot run one at a time, and need --method sampled"},
    [PROBLEM_LAUNCHES_LOST] = {"launches_lost", false,
                               "the profiler's results did not match the launches, so these have "
                               "no counters; try --method sampled"},
    [PROBLEM_NONE_CHOSEN] = {"none_chosen", false,
                             "no launch was chosen; check --kernel and --skip"},
    [PROBLEM_OTHER_TRAFFIC] = {"other_traffic", false,
                               "the conflicts of a kernel's atomics or cp.async were not counted; "
                               "launch it twice with the same grid and block, or use --lines"},
    [PROBLEM_NO_LINEINFO] = {"no_lineinfo", false,
                             "a kernel has no line table, so its conflicts are given by "
                             "instruction offset; compile it with nvcc -lineinfo"},
    [PROBLEM_LINES_MISSING] = {"lines_missing", false,
                               "a kernel has shared memory, but none of its accesses was seen, so "
                               "it may conflict all the same; run it without --lines or --explain"},
    [PROBLEM_ADDRESSES_FAILED] = {"addresses_failed", false,
                                  "addresses were not recorded; check that NVIDIA's Sanitizer API "
                                  "is no newer than the driver, and that no profiler runs"},
    [PROBLEM_GRAPH_UNEXPLAINED] = {"graph_unexplained", false,
                                   "the addresses of kernels in graphs are not recorded; launch "
                                   "them on a stream once, or use --lines"},
    [PROBLEM_SAMPLER_FAILED] =
        {"sampler_failed", false,
         "the node's sampler did not serve a window; check that bankwatch sample is running"},
    [PROBLEM_GPU_NOT_OWN] =
        {"gpu_not_own", false,
         "the node's sampler serves a job only on a GPU that it uses and no other user does"},
    [PROBLEM_SAMPLER_LIMIT] = {"sampler_limit", false,
                               "the node's sampler has lately stored all that it will for this "
                               "user on this GPU; lengthen BANKWATCH_PERIOD"},
};

bool problem_set(struct problem *problem, enum problem_code code, const char *detail)
{
    problem->code = code;
    if (detail)
        return FAIL(&problem->text, "%s (%s)", problems[code].message, detail);
    return FAIL(&problem->text, "%s", problems[code].message);
}

const char *problem_name(const struct problem *problem)
{
    return problems[problem->code].name;
}

void problem_write(struct buffer *text, const struct problem *problem)
{
    buffer_format(text, "%s %s", problem_name(problem), problem->text.message);
}

void problem_read(struct problem *problem, const char *text)
{
    size_t length = strcspn(text, " ");
    problem_set(problem, PROBLEM_SAMPLER_FAILED, text);
    for (int code = 0; code < PROBLEM_COUNT && text[length]; code++) {
        if (strlen(problems[code].name) == length &&
            memcmp(problems[code].name, text, length) == 0) {
            problem->code = (enum problem_code)code;
            failure_set(&problem->text, "%s", text + length + 1);
        }
    }
}

bool problem_is_final(const struct problem *problem)
{
    return problems[problem->code].is_final;
}
