/* Reads the counters of one GPU at a time through CUPTI's PM sampling.
 *
 * A GPU's counters have one user at a time, so each window takes them, runs, decodes, and releases
 * them. In a process that CUPTI has ever detached from, it must be attached from the aiming to the
 * release: otherwise those calls crash, or give samples without times. */
#ifndef BANKWATCH_PM_SAMPLING_H
#define BANKWATCH_PM_SAMPLING_H

#include "sample.h"
#include "stop_signal.h"
#include "vendor.h"

struct pm_sampling;

/* `vendor` must outlive the result. With `oldest`, every chip counts what Turing does. NULL without
 * memory. */
struct pm_sampling *pm_sampling_create(const struct vendor *vendor, bool oldest);
void pm_sampling_destroy(struct pm_sampling *counters);

/* Chooses the GPU and what to count next. A chip that cannot sample loads and stores counts all
 * traffic instead. It starts CUPTI's profiler, so a release must follow, also on failure. */
bool pm_sampling_aim(struct pm_sampling *counters, int device, enum counted wanted,
                     struct problem *problem);

/* The best that the chip last aimed at can count; loads and stores before there is one. */
enum counted pm_sampling_best(const struct pm_sampling *counters);

/* Takes about 0.1 s. An older chip may get a longer interval than it is asked for. */
bool pm_sampling_take(struct pm_sampling *counters, int64_t interval_ns, struct problem *problem);

/* Samples for `sample_count` intervals, or until `stop` is raised. */
bool pm_sampling_run(struct pm_sampling *counters, size_t sample_count, struct stop_signal *stop,
                     struct problem *problem);

/* Fetches the first samples, `most` at most, and gives their times. That takes some 50 microseconds
 * each. The caller frees samples->items, also on failure. */
bool pm_sampling_decode(struct pm_sampling *counters, size_t most, struct samples *samples,
                        struct problem *problem);

/* Fills in their counts. It must follow each decoding that succeeded, and may follow the release.
 */
bool pm_sampling_evaluate(struct pm_sampling *counters, struct samples *samples,
                          struct problem *problem);

/* Gives up whatever has been started and taken. */
void pm_sampling_release(struct pm_sampling *counters);

#endif
