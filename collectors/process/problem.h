/* Why the library could not measure: a code for programs, and the cause and the fix for people. */
#ifndef BANKWATCH_PROBLEM_H
#define BANKWATCH_PROBLEM_H

#include <stdbool.h>

#include "buffer.h"
#include "failure.h"

enum problem_code {
    PROBLEM_BAD_SETTING,
    PROBLEM_CUPTI_MISSING,
    PROBLEM_CUPTI_TOO_OLD,
    PROBLEM_CUPTI_FAILED,
    PROBLEM_SANITIZER,
    PROBLEM_GPU_UNSUPPORTED,
    PROBLEM_MPS,
    PROBLEM_MIG,
    PROBLEM_COUNTERS_FORBIDDEN,
    PROBLEM_COUNTERS_BUSY,
    PROBLEM_TRACER_BUSY,
    PROBLEM_NO_QUIET_MOMENT,
    PROBLEM_CONDITIONAL_GRAPH,
    PROBLEM_WINDOW_LOST,
    PROBLEM_LAUNCHES_UNTRACED,
    PROBLEM_GPU_SHARED,
    PROBLEM_SPOOL_FAILED,
    PROBLEM_ENDED_EARLY,
    PROBLEM_EXACT_ENDED,
    PROBLEM_LAUNCH_STUCK,
    PROBLEM_LAUNCHES_LOST,
    PROBLEM_NONE_CHOSEN,
    PROBLEM_OTHER_TRAFFIC,
    PROBLEM_NO_LINEINFO,
    PROBLEM_LINES_MISSING,
    PROBLEM_ADDRESSES_FAILED,
    PROBLEM_GRAPH_UNEXPLAINED,
    PROBLEM_SAMPLER_FAILED,
    PROBLEM_GPU_NOT_OWN,
    PROBLEM_SAMPLER_LIMIT,
    PROBLEM_COUNT
};

struct problem {
    enum problem_code code;
    struct failure text;
};

/* `detail` is what is particular to this case, such as the call that failed; it may be NULL.
 * Returns false, for `return problem_set(...)`. */
bool problem_set(struct problem *problem, enum problem_code code, const char *detail);

const char *problem_name(const struct problem *problem);

/* Appends "NAME MESSAGE", and reads that. A name from a later release becomes a failed sampler. */
void problem_write(struct buffer *text, const struct problem *problem);
void problem_read(struct problem *problem, const char *text);

/* Whether trying again in this process is pointless. */
bool problem_is_final(const struct problem *problem);

#endif
