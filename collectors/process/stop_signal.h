/* Sleeps that end at once when the job exits. */
#ifndef BANKWATCH_STOP_SIGNAL_H
#define BANKWATCH_STOP_SIGNAL_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct stop_signal {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool raised;
};

bool stop_signal_init(struct stop_signal *signal);
void stop_signal_raise(struct stop_signal *signal);

/* Sleeps for `duration_ns`, which may be 0, or until the signal is raised. Returns whether it is.
 */
bool stop_signal_wait(struct stop_signal *signal, int64_t duration_ns);

#endif
