/* Takes a job's windows: on which GPU, through whom, and what follows from each.
 *
 * A window opens at its instant whatever the job is doing, or the totals scaled up from it would be
 * biased towards busy moments. Only while the job seems dormant does it first look for a launch,
 * and leave the counters alone if there is none. */
#ifndef BANKWATCH_MEASURING_H
#define BANKWATCH_MEASURING_H

#include "capture.h"

struct measuring;

/* `tracing`, and what `needs` points at, must outlive it. NULL without memory. */
struct measuring *measuring_create(const struct capture_needs *needs, struct tracing *tracing);
void measuring_destroy(struct measuring *measuring);

enum measuring_result {
    MEASURING_IDLE,     /* the job made no launch */
    MEASURING_MISSED,   /* it did, but none fell into a window */
    MEASURING_MEASURED, /* a batch was sent */
    MEASURING_FAILED,   /* a problem was sent */
    MEASURING_GAVE_UP,  /* a problem was sent, and trying again is pointless */
};

/* `gap_ns` is the time expected until the next window. */
enum measuring_result measuring_take_window(struct measuring *measuring, int64_t gap_ns);

#endif
