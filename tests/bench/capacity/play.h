/* The requests of a fleet that plays the recorded windows, with their counts perturbed. */
#ifndef BANKWATCH_LOAD_PLAY_H
#define BANKWATCH_LOAD_PLAY_H

#include <stdint.h>

#include "buffer.h"

#define GPUS_PER_RUN 8 /* and per host */
#define HOURS_PER_OLD_RUN 3

enum play_format {
    PLAY_BATCHES,
    PLAY_SERIES_BY_GPU,      /* VictoriaMetrics' JSON lines, with all that a batch tells apart */
    PLAY_SERIES_BY_WORKLOAD, /* ... and without run and GPU, which spares it most series */
};

struct play {
    enum play_format format;
    int64_t gpus, workloads;
    int64_t
        together; /* 1 if a run's ranks follow each other, as their windows do; else none does */
    int64_t
        old_runs; /* over the past 30 days, a window an hour from each GPU; 0 to play the present */
};

void play_load(void);
void play_unload(void);

/* Replaces `body` by the batch of this number, and returns its launches. */
int64_t play_batch(const struct play *play, int64_t number, struct buffer *body);

void play_heartbeat(const struct play *play, int64_t number, struct buffer *body);

#endif
