/* When windows open: often while a job is young, so that short jobs are seen and results come
 * soon, and once a period after that. Youth is counted in windows that saw launches, so a job that
 * first loads data for minutes does not miss it.
 *
 * The wall clock is cut into cells, and the run's id picks an instant in each. So a run's ranks
 * pause together without talking, and windows never fall into step with the job's own rhythm. */
#ifndef BANKWATCH_SCHEDULE_H
#define BANKWATCH_SCHEDULE_H

#include <stdint.h>

#include "times.h"

#define SCHEDULE_DEFAULT_PERIOD_NS (30 * SECOND_NS)
#define SCHEDULE_SHORTEST_PERIOD_NS (100 * MILLISECOND_NS)
#define SCHEDULE_LONGEST_PERIOD_NS DAY_NS

struct schedule {
    int64_t period_ns;
    unsigned windows;  /* so far, that saw launches */
    unsigned failures; /* the latest windows, in a row */
    int64_t idle_ns;   /* since a launch was last seen */
};

/* The mean time from one window to the next, as things stand. */
int64_t schedule_gap_ns(const struct schedule *schedule);

/* The run's first instant after `now_ns` on the wall clock, with windows `gap_ns` apart. */
int64_t schedule_next_ns(const char *run_id, int64_t gap_ns, int64_t now_ns);

#endif
