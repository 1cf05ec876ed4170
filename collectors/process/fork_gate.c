#include "fork_gate.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static atomic_int forks_waiting;
static bool is_child; /* which has no collector */
static _Thread_local bool is_keeper, passing;

static void before_fork(void)
{
    if (is_child || is_keeper) /* CUPTI itself may start a helper program */
        return;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    forks_waiting++;
    passing = pthread_mutex_timedlock(&gate, &until) == 0;
    forks_waiting--;
}

static void in_parent(void)
{
    if (passing)
        pthread_mutex_unlock(&gate);
    passing = false;
}

static void in_child(void)
{
    is_child = true;
    passing = false;
}

void fork_gate_install(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

void fork_gate_keep(void)
{
    is_keeper = true;
    fork_gate_close();
}

void fork_gate_open(void)
{
    if (is_keeper)
        pthread_mutex_unlock(&gate);
}

void fork_gate_close(void)
{
    if (is_keeper)
        pthread_mutex_lock(&gate);
}

void fork_gate_yield(void)
{
    if (!is_keeper || forks_waiting == 0)
        return;
    fork_gate_open();
    /* A mutex is not fair: without the pause this thread would get it straight back. */
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    fork_gate_close();
}
