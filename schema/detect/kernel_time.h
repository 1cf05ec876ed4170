/* Whether one kernel of a checked run takes longer for each launch. */
#ifndef BANKWATCH_DETECT_KERNEL_TIME_H
#define BANKWATCH_DETECT_KERNEL_TIME_H

#include "kernel_pair.h"

/* `time` is what the levels show. */
void kernel_time_complete(const struct kernel_pair *pair, struct change *time);

/* Whether a rise in time may come from the input alone. The shapes that both sides have count by
 * their weight. */
bool kernel_time_may_be_input(const struct kernel_pair *pair, struct change time);

/* By the share `threshold`, and by more than a clock's noise. */
bool kernel_is_slower(struct change time, double threshold);

bool kernel_is_timed(const struct profile_kernel *kernel);

/* Whether the launches that were measured have most of the run's time. */
bool profile_is_mostly_seen(const struct profile *profile);

#endif
