/* The GPUs that are the straggler in several runs of a view's scope. docs/stragglers.md has the
 * rule. */
#ifndef BANKWATCH_SLOW_GPUS_H
#define BANKWATCH_SLOW_GPUS_H

#include "view.h"

struct slow_gpu {
    const char *uuid, *host;
    int64_t runs;    /* of its latest few, in which it was the straggler */
    double slowdown; /* in the latest */
};

/* Zero-initialised is empty. */
struct slow_gpus {
    struct map by_id; /* each a struct slow_gpu */
    struct map texts;
};

void slow_gpus_find(struct slow_gpus *slow, struct view *view);
void slow_gpus_free(struct slow_gpus *slow);

#endif
