#include "watchdog.h"

#include "reporter.h"
#include "times.h"

#define LOOK_EVERY_NS (250 * MILLISECOND_NS)
#define TOO_LONG_NS (4 * SECOND_NS)

static void *watch(void *context)
{
    struct watchdog *watchdog = context;
    for (;;) {
        if (stop_signal_wait(&watchdog->stop, LOOK_EVERY_NS))
            return NULL;
        int64_t since_ns = watchdog->waiting_since_ns;
        if (since_ns != 0 && time_monotonic_ns() - since_ns > TOO_LONG_NS)
            break;
    }
    struct problem problem;
    struct reporter *reporter = reporter_create(watchdog->vendor, watchdog->spool);
    problem_set(&problem, PROBLEM_LAUNCH_STUCK, NULL);
    if (reporter)
        reporter_send_problem(reporter, -1, &problem);
    reporter_destroy(reporter);
    return NULL;
}

void watchdog_start(struct watchdog *watchdog)
{
    watchdog->is_running = stop_signal_init(&watchdog->stop) &&
                           pthread_create(&watchdog->thread, NULL, watch, watchdog) == 0;
}

void watchdog_stop(struct watchdog *watchdog)
{
    if (!watchdog->is_running)
        return;
    stop_signal_raise(&watchdog->stop);
    pthread_join(watchdog->thread, NULL);
    watchdog->is_running = false;
}
