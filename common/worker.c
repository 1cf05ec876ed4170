#include "worker.h"

#include <string.h>
#include <time.h>

#include "times.h"

static void *work(void *context)
{
    struct worker *worker = context;
    while (!worker->is_stopping) {
        int64_t until_ns = worker->task(worker->context);
        until_ns += time_monotonic_ns();
        struct timespec until = {until_ns / SECOND_NS, until_ns % SECOND_NS};
        pthread_mutex_lock(&worker->mutex);
        while (!worker->is_stopping && !worker->is_woken &&
               pthread_cond_timedwait(&worker->wake, &worker->mutex, &until) == 0)
            continue;
        worker->is_woken = false;
        pthread_mutex_unlock(&worker->mutex);
    }
    return NULL;
}

bool worker_start(struct worker *worker, worker_task *task, void *context, struct failure *failure)
{
    worker->task = task;
    worker->context = context;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&worker->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&worker->mutex, NULL);
    int error = pthread_create(&worker->thread, NULL, work, worker);
    worker->is_running = error == 0;
    return error == 0 || FAIL(failure, "cannot start a thread: %s", strerror(error));
}

void worker_wake(struct worker *worker)
{
    if (!worker->is_running)
        return;
    pthread_mutex_lock(&worker->mutex);
    worker->is_woken = true;
    pthread_cond_signal(&worker->wake);
    pthread_mutex_unlock(&worker->mutex);
}

void worker_stop(struct worker *worker)
{
    if (!worker->is_running)
        return;
    pthread_mutex_lock(&worker->mutex);
    worker->is_stopping = true;
    pthread_cond_signal(&worker->wake);
    pthread_mutex_unlock(&worker->mutex);
    pthread_join(worker->thread, NULL);
    pthread_cond_destroy(&worker->wake);
    pthread_mutex_destroy(&worker->mutex);
    worker->is_running = false;
}
