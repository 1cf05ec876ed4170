/* How soon CUPTI may visit a job again.
 *
 * A visit costs the job time, so the next one waits until that is a small share of the time gone
 * by. It also leaks GPU memory, so the gaps grow. All times are monotonic. */
#ifndef BANKWATCH_VISIT_BUDGET_H
#define BANKWATCH_VISIT_BUDGET_H

#include <stdint.h>

#include "times.h"

/* Visits may cost this much at once, so that a short job is seen more than once; then one part in
 * so many of the first minute, and of the time after it. */
#define VISIT_BUDGET_ADVANCE_NS (200 * MILLISECOND_NS)
#define VISIT_BUDGET_YOUNG_PARTS 200
#define VISIT_BUDGET_PARTS 1000

/* Zero-initialised allows a visit at once. */
struct visit_budget {
    int64_t first_ns; /* when the first was charged */
    int64_t paid_ns;  /* when those so far will have been paid for */
    int64_t spaced_ns;
};

/* Call it as CUPTI leaves, after `visits` returns so far. */
void visit_budget_charge(struct visit_budget *budget, unsigned visits, int64_t cost_ns,
                         int64_t now_ns);

/* The earliest time for the next. */
int64_t visit_budget_next_ns(const struct visit_budget *budget);

#endif
