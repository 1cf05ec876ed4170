/* The leader's thread that compares the GPUs of runs under way, and keeps the slowdowns. So the
 * fleet can name a GPU that is slow in run after run without reading any launch, and after those
 * expire. */
#ifndef BANKWATCH_STRAGGLER_WATCH_H
#define BANKWATCH_STRAGGLER_WATCH_H

#include "store.h"
#include "worker.h"

/* Zero-initialised is stopped. Stop its worker to end it. */
struct straggler_watch {
    struct store *store;
    worker_log *log;
    struct worker worker;
    bool is_failing; /* and has said so */
};

bool straggler_watch_start(struct straggler_watch *watch, struct store *store, worker_log *log,
                           struct failure *failure);

#endif
