/* Makes runs of a recording's windows, drawn at random, and gives them to a daemon's store. */
#ifndef BANKWATCH_BENCH_REPLAY_H
#define BANKWATCH_BENCH_REPLAY_H

#include "daemon.h"

struct run_plan {
    const char *recording;
    int hours, windows; /* in each hour */
    int commit;
    const char *label;  /* the value of `tile`, or NULL */
    double level;       /* a factor on every kernel's degree */
    double step;        /* ... and on those of the history's stepped kernels */
    int renumbered_by;  /* added to the number that ends a name */
    bool has_new_grids; /* none of which any other run has */
};

/* One workload's runs. */
struct history {
    struct daemon *daemon;
    char workload[32];
    uint64_t seed;
    int runs, hours;
    int64_t kernel_runs;
    struct map kernels; /* from a recorded symbol to a struct replayed_kernel */
};

struct replayed_kernel {
    bool is_stepped;
    int last_run, counted_run; /* the latest with the kernel, and with its counters */
    int stepped_runs;          /* that had its counters */
    double noise[2];           /* of degree and duration, in the present hour */
    int noise_hour;
    double launches, duration_ns, wavefronts; /* over the launches with counters */
};

/* Stores the run, and has it judged. */
void replay_run(struct history *history, const struct run_plan *plan);

/* The caller frees it. */
char *replay_symbol(const char *recorded, int renumbered_by);

#endif
