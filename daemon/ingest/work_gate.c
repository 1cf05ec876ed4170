#include "work_gate.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static sem_t places;
static _Thread_local bool is_in;

static void make_places(void)
{
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
    sem_init(&places, 0, (unsigned)count);
}

void work_gate_enter(void)
{
    pthread_once(&once, make_places);
    while (!is_in)
        is_in = sem_wait(&places) == 0;
}

void work_gate_leave(void)
{
    if (is_in)
        sem_post(&places);
    is_in = false;
}
