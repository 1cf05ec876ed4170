/* The slowdown of each GPU of a run, worked out when it is asked for from a few of the GPU's latest
 * batches of single launches. It costs ingest nothing, and ends when those expire. */
#ifndef BANKWATCH_RUN_SPEEDS_H
#define BANKWATCH_RUN_SPEEDS_H

#include "selection.h"
#include "slowdown.h"

/* Zero-initialised is closed. */
struct run_speeds {
    struct database *reader;
    struct map gpus;        /* by id, each a struct sampled_gpu */
    struct map collectives; /* the numbers of the kernels that wait for other ranks */
    struct gpu_pace peers[SLOWDOWN_MAX_PEERS];
    size_t peer_count;
};

/* The caller has checked that the run is in scope. Of the selection, only the hours and the method
 * count: a GPU has the same peers whichever GPUs are listed. */
void run_speeds_open(struct run_speeds *speeds, const struct selection *selection, int64_t run_id);

/* NAN where it cannot be told. */
double run_speeds_slowdown(struct run_speeds *speeds, int64_t gpu_id);

/* Calls `visit` for each GPU of which it can be told. */
typedef void slowdown_visitor(void *context, int64_t gpu_id, double slowdown);
void run_speeds_visit(struct run_speeds *speeds, slowdown_visitor *visit, void *context);

void run_speeds_close(struct run_speeds *speeds);

#endif
