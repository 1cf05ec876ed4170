/* Whether a checked run takes longer for the same work, and why its slower kernels are so. */
#ifndef BANKWATCH_DETECT_TIME_CHANGE_H
#define BANKWATCH_DETECT_TIME_CHANGE_H

#include "comparison.h"

/* For a comparison that has its kernels. Sets its `time` and the kernels' reasons, and takes back
 * the failures that a lower clock explains. False without memory. */
bool time_change_judge(struct compared_runs *runs, bool input_varies,
                       struct comparison *comparison);

#endif
