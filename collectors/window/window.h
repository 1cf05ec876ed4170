/* Joins one window's samples and launches into the rows of a batch. */
#ifndef BANKWATCH_WINDOW_H
#define BANKWATCH_WINDOW_H

#include <stddef.h>
#include <stdint.h>

#include "attribution.h"
#include "batch.h"

/* A window with more launches than this is ended early. */
#define WINDOW_MAX_LAUNCHES 20000

enum window_status {
    WINDOW_OK,
    WINDOW_BAD_SAMPLES, /* none with usable timestamps */
    WINDOW_NO_MEMORY,
};

/* Owns its two arrays. The symbols stay the trace's. */
struct window {
    int64_t start_ns, end_ns; /* of the samples used, on the wall clock */
    int64_t origin_ns;        /* what the rows' start_ns count from, on the same clock */
    double clock_mhz;         /* NAN if the samples have no cycles */
    bool began_untraced;      /* it began with traffic from before the first traced launch */
    enum counted counted;
    uint32_t columns_by_time;
    size_t outcomes[OUTCOME_COUNT];
    struct batch_kernel *kernels;
    size_t kernel_count;
    struct batch_launch *rows;
    size_t row_count;
};

/* `trace` has been through trace_select. The window
 * stands for `stands_for_ns` of the job's time, which sets each kernel's `represents`. */
enum window_status window_join(struct window *window, const struct samples *raw,
                               const struct trace *trace, int64_t stands_for_ns);

/* The same without samples, between two times: its rows have durations and no counters. */
enum window_status window_of_durations(struct window *window, const struct trace *trace,
                                       int64_t start_ns, int64_t end_ns, int64_t stands_for_ns);

/* Gives the batch the window's columns and clock, and points it at the window's kernels and rows.
 */
void window_fill_batch(const struct window *window, struct batch *batch);

void window_free(struct window *window);

/* Which of a sample's `counts` holds a column that is split by traffic. */
enum counter window_counter_of(enum counted counted, enum batch_column column);

#endif
