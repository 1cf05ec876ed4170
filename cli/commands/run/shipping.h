/* A thread that collects a run's batches and sends them to the daemon. It is separate so that a
 * slow disk or server never delays passing a signal on to the program. */
#ifndef BANKWATCH_SHIPPING_H
#define BANKWATCH_SHIPPING_H

#include <pthread.h>
#include <semaphore.h>

#include "child.h"
#include "run_spool.h"
#include "spool_shipper.h"

/* The caller zeroes the struct and sets `shipper.client` to a client whose cancel flag is
 * `cancelled`. From shipping_start to shipping_finish, only the thread may use the other members
 * and the spool. */
struct shipping {
    struct spool_shipper shipper;
    struct spool_pass pass; /* the latest */
    struct run_spool *run_spool;
    int64_t insists_ns; /* if set before the start, how long to retry after the program has ended */
    atomic_bool cancelled;
    atomic_bool has_finished;
    sem_t program_ended;
    pthread_t thread;
    bool has_thread;
};

void shipping_start(struct shipping *shipping, struct run_spool *run_spool);

/* After the program's end: takes in the last batches, and ships for as long as that makes
 * progress and no signal says to stop. */
void shipping_finish(struct shipping *shipping, const struct child *child);

#endif
