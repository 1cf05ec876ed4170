/* A small CUDA program with conflicts known from arithmetic. It needs the driver alone, which
 * compiles its PTX. It belongs in a process of its own: see probe_process.h. */
#ifndef BANKWATCH_DOCTOR_PROBE_H
#define BANKWATCH_DOCTOR_PROBE_H

#include <stdatomic.h>
#include <stdint.h>

#include "failure.h"

/* A warp's threads use every eighth word, so they share four banks, eight to each. */
#define PROBE_DEGREE 8

extern const char probe_ptx[];

/* The last step that was begun. */
enum probe_step {
    PROBE_LOADING_LIBRARY,
    PROBE_LOADING_DRIVER,
    PROBE_STARTING_DRIVER,
    PROBE_FINDING_GPU,
    PROBE_LAUNCHING,
};

/* This struct is in memory that the probe's process shares with the doctor's. */
struct probe {
    atomic_bool should_stop;
    atomic_bool is_launching;
    enum probe_step step;
    struct failure failure; /* "" unless that step failed */
    int cuda_version;       /* the newest that the driver runs, as 12060 for 12.6 */
    int gpu_count;
    char model[128]; /* of the first GPU, as is the next */
    int capability;  /* 75 for 7.5 */
};

/* Loads `library`, unless that is NULL, to see that it can, and asks the driver for its GPUs. */
void probe_survey(struct probe *probe, const char *library);

/* Launches the kernel on the first GPU until it is told to stop. */
void probe_launch(struct probe *probe);

#endif
