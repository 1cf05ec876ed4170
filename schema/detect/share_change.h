/* Whether new kernels raise the share of a checked run's GPU time that conflicts take. */
#ifndef BANKWATCH_DETECT_SHARE_CHANGE_H
#define BANKWATCH_DETECT_SHARE_CHANGE_H

#include "comparison.h"

/* Sets the comparison's share and its result. `is_new` has a flag for each of the head's kernels.
 */
void share_change_judge(const struct compared_runs *runs, const bool *is_new,
                        struct comparison *comparison);

#endif
