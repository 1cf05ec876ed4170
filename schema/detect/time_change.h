/* Whether a checked run takes longer for the same work, and why its slower kernels are so. */
#ifndef BANKWATCH_DETECT_TIME_CHANGE_H
#define BANKWATCH_DETECT_TIME_CHANGE_H

#include "comparison.h"

/* Makes the diff against the latest base, if there is one that fits. `times` gets a struct change
 * by the head's name for each kernel that the stretches of both have. False without memory. */
bool time_change_count(struct compared_runs *runs, struct diff *diff, struct map *times);

/* For a comparison that has that diff and its kernels. Sets its `time` and the kernels' reasons,
 * and takes back the failures that a lower clock explains. */
void time_change_judge(const struct compared_runs *runs, bool input_varies,
                       struct comparison *comparison);

#endif
