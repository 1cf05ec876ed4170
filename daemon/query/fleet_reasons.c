#include "fleet_reasons.h"

#include <string.h>

#include "buffer.h"
#include "text.h"

#define ASK_DOCTOR "run bankwatch doctor on the host, as the job's user"

static const struct wording {
    const char *code, *cause, *fix;
} troubles[] = {
    [TROUBLE_SHIPPER_STOPPED] = {"shipper_stopped", "its shipper's heartbeats have stopped",
                                 "check that the host is up and that bankwatch ship runs there; "
                                 "its log says if it cannot reach the daemon"},
    [TROUBLE_NO_SHIPPER] = {"no_shipper",
                            "it sends no batches, and no shipper has reported from it",
                            "start bankwatch ship there, with the host name that its jobs have; "
                            "a machine that only runs bankwatch run needs none"},
    [TROUBLE_DROPPING] = {"dropping", "its spool was full, so batches were lost",
                          "free space on the spool's disk, or raise --user-cap-mib of bankwatch "
                          "ship; the problem spool_full of the runs says which it was"},
    [TROUBLE_BACKLOG] = {"backlog", "batches pile up in its spool",
                         "read the log of bankwatch ship there, which says why they are not "
                         "delivered; after an outage it catches up by itself"},
    [TROUBLE_NO_COUNTERS] = {"no_counters", "launches arrive without counters", ASK_DOCTOR},
    [TROUBLE_OTHER_TEAM] = {"other_team", "the latest job, of another team, could not be measured",
                            "ask the cluster's operator, who can see why"},
    [TROUBLE_STRAGGLER] =
        {"straggler", "a GPU was slower than the others for the same kernels in several runs",
         "look at its clocks, temperature and power limit with nvidia-smi -q, and for other "
         "processes on it; if that explains nothing, drain the host and run dcgmi diag"},
};

/* Problems whose message tells a job's owner what happened, but not an operator what to do. */
static const struct wording problems[] = {
    {"counters_busy", "another program holds the GPU's counters, such as DCGM or Nsight",
     "give dcgm-exporter the file share/bankwatch/dcgm-counters.csv, run dcgmi profile --pause, or "
     "let the profiler finish; bankwatch doctor on the host names the program"},
    {"gpu_not_own", "the node's sampler serves a job only on a GPU that no other user uses",
     "give each user's jobs GPUs of their own"},
    {"gpu_unsupported", "the GPU's counters cannot be sampled",
     "use Turing or later, a libcupti that knows the chip, and neither vGPU nor confidential "
     "computing"},
    {"launches_untraced", "windows see shared traffic, but no launch of the job",
     "check whether another process uses the GPU; kernels that never end cannot be measured"},
};

static void set_words(struct fleet_reason *reason, const struct wording *words)
{
    text_copy(reason->code, sizeof reason->code, words->code);
    text_copy(reason->cause, sizeof reason->cause, words->cause);
    text_copy(reason->fix, sizeof reason->fix, words->fix);
    reason->gpu_count = NOT_MEASURED;
}

void fleet_reason_of_trouble(struct fleet_reason *reason, enum fleet_trouble trouble)
{
    set_words(reason, &troubles[trouble]);
}

/* A collector's message is "CAUSE; FIX", and then perhaps " (DETAIL)". */
void fleet_reason_of_problem(struct fleet_reason *reason, const struct batch_problem *problem)
{
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        if (strcmp(problem->code, problems[i].code) == 0) {
            set_words(reason, &problems[i]);
            return;
        }
    }
    const char *message = problem->message ? problem->message : problem->code;
    set_words(reason, &(struct wording){problem->code, message, ASK_DOCTOR});
    char *end = strstr(reason->cause, "; ");
    if (!end || end == reason->cause || !end[2])
        return;
    text_copy(reason->fix, sizeof reason->fix, end + 2);
    *end = '\0';
    char *detail = strstr(reason->fix, " (");
    if (detail && detail[strlen(detail) - 1] == ')') {
        text_copy(end, sizeof reason->cause - (size_t)(end - reason->cause), detail);
        *detail = '\0';
    }
}
