/* What the stretches of a checked run and of its latest base say of each kernel's time. They count
 * every launch, where windows catch a few. */
#ifndef BANKWATCH_DETECT_COUNTED_TIMES_H
#define BANKWATCH_DETECT_COUNTED_TIMES_H

#include "comparison.h"

/* Zero-initialised is empty. Points into the diff's sides. */
struct counted_times {
    struct map stayed;   /* by the kernel's name on either side */
    struct map replaced; /* likewise, where another instance of the template took its place */
};

/* Stays empty unless the diff is of sampled runs and has a number. False without memory. */
bool counted_times_find(struct counted_times *times, const struct diff *diff);

/* For the same shapes. NAN unless both sides have the kernel. */
struct change counted_time_of(const struct counted_times *times, const char *name);

/* Fails the kernels that they show to be slower than the policy allows. Those are not yet sorted.
 */
void counted_times_judge(struct counted_times *times, const struct policy *policy,
                         struct comparison *comparison);

void counted_times_free(struct counted_times *times);

#endif
