/* A thread that does one task again and again, with the pauses that the task asks for. */
#ifndef BANKWATCH_WORKER_H
#define BANKWATCH_WORKER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "failure.h"

/* Returns the nanoseconds until it is to be called again. */
typedef int64_t worker_task(void *context);

/* Is told, on any thread, of a failure that no request is waiting for. */
typedef void worker_log(const char *message);

/* Zero-initialised is stopped. */
struct worker {
    atomic_bool is_stopping; /* a task that may block watches this */
    bool is_running, is_woken;
    worker_task *task;
    void *context;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
};

bool worker_start(struct worker *worker, worker_task *task, void *context, struct failure *failure);

/* Ends the pause that the worker is in, or else its next. Only while no thread starts or stops it.
 */
void worker_wake(struct worker *worker);

/* Waits for a task that is under way. */
void worker_stop(struct worker *worker);

#endif
