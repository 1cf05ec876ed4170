/* The verdict on one run against others, for CI. docs/ci.md states the rules. The daemon and
 * `check` on files both use it, so they cannot disagree. */
#ifndef BANKWATCH_DETECT_COMPARE_RUNS_H
#define BANKWATCH_DETECT_COMPARE_RUNS_H

#include "comparison.h"

/* Finishes the profiles and compares them. False without memory. Either way the caller calls
 * comparison_free. */
bool compare_runs(struct compared_runs *runs, struct comparison *comparison);

#endif
