/* Says so when a wait for the GPU lasts too long. It has a thread and a reporter of its own, since
 * the job's thread and the collector's may both be stuck. */
#ifndef BANKWATCH_WATCHDOG_H
#define BANKWATCH_WATCHDOG_H

#include <stdatomic.h>

#include "stop_signal.h"
#include "vendor.h"

/* Set the first two and zero the rest. */
struct watchdog {
    const struct vendor *vendor;
    const char *spool;
    _Atomic int64_t waiting_since_ns; /* monotonic, and 0 between waits; for anyone to set */
    struct stop_signal stop;
    pthread_t thread;
    bool is_running;
};

/* Without a thread, nothing is watched. */
void watchdog_start(struct watchdog *watchdog);
void watchdog_stop(struct watchdog *watchdog);

#endif
