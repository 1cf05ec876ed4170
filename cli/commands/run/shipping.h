/* The thread that takes in and ships a run's batches, so that no disk or server stands between
 * the program and its signals. */
#ifndef BANKWATCH_SHIPPING_H
#define BANKWATCH_SHIPPING_H

#include <pthread.h>
#include <semaphore.h>

#include "child.h"
#include "run_spool.h"
#include "spool_shipper.h"

/* The caller zeroes it and sets `shipper.client`, a client that `cancelled` cancels. Between start
 * and finish, the rest and the spool are the thread's. */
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
