/* run --check: the verdict on the run that has just ended. */
#ifndef BANKWATCH_GATE_H
#define BANKWATCH_GATE_H

#include "check/compare.h"
#include "shipping.h"

/* Zero-initialised is closed. */
struct gate {
    bool is_local; /* the base is a file, so no daemon is asked */
    struct check check;
    struct buffer
        aside; /* where a run that would overwrite its base is saved until it has passed */
    struct profile *runs; /* only their names: a program may make several workloads */
    size_t run_count, run_capacity;
};

/* Before the program starts: reads the base, if it is a file, and begins to watch the spool. */
bool gate_open(struct gate *gate, const struct settings *settings, struct run_spool *run_spool,
               struct failure *failure);

/* Appends the verdict as text or, with --json, as an array of comparisons. Returns the exit
 * status; if there is no verdict, says why. */
int gate_decide(struct gate *gate, const struct settings *settings, const struct shipping *shipping,
                struct buffer *output);

void gate_close(struct gate *gate);

#endif
