/* Whether a checked run takes longer for the same work, and why its slower kernels are so. */
#ifndef BANKWATCH_DETECT_TIME_CHANGE_H
#define BANKWATCH_DETECT_TIME_CHANGE_H

#include "comparison.h"

/* For a comparison that has its diff and its kernels. Sets its `time` and the kernels' reasons,
 * and takes back the failures that a lower clock explains. */
void time_change_judge(const struct compared_runs *runs, bool input_varies,
                       struct comparison *comparison);

#endif
