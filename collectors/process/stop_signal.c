#include "stop_signal.h"

#include <time.h>

#include "fork_gate.h"
#include "times.h"

bool stop_signal_init(struct stop_signal *signal)
{
    pthread_condattr_t attributes;
    signal->raised = false;
    if (pthread_condattr_init(&attributes) != 0)
        return false;
    bool ready = pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC) == 0 &&
                 pthread_cond_init(&signal->changed, &attributes) == 0 &&
                 pthread_mutex_init(&signal->mutex, NULL) == 0;
    pthread_condattr_destroy(&attributes);
    return ready;
}

void stop_signal_raise(struct stop_signal *signal)
{
    pthread_mutex_lock(&signal->mutex);
    signal->raised = true;
    pthread_cond_broadcast(&signal->changed);
    pthread_mutex_unlock(&signal->mutex);
}

bool stop_signal_wait(struct stop_signal *signal, int64_t duration_ns)
{
    int64_t until_ns = time_monotonic_ns() + duration_ns;
    struct timespec until = {.tv_sec = until_ns / SECOND_NS, .tv_nsec = until_ns % SECOND_NS};
    fork_gate_open();
    pthread_mutex_lock(&signal->mutex);
    while (!signal->raised && pthread_cond_timedwait(&signal->changed, &signal->mutex, &until) == 0)
        continue;
    bool raised = signal->raised;
    pthread_mutex_unlock(&signal->mutex);
    fork_gate_close();
    return raised;
}
