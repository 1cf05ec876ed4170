/* Turns figures into a verdict, which never claims more than was measured. */
#ifndef BANKWATCH_VERDICT_H
#define BANKWATCH_VERDICT_H

#include "figures.h"

/* Conflicts are worth a look from this share of GPU time on. */
#define VERDICT_WORTH_FIXING_SHARE 0.01
/* With less of the GPU time measured, a low cost proves nothing. */
#define VERDICT_ENOUGH_MEASURED_SHARE 0.8
/* The counters give a clean kernel a few conflicts too. */
#define VERDICT_NOISE_DEGREE 1.01
#define VERDICT_NOISE_CONFLICTS_PER_LAUNCH 500

/* Figures as figures_write() gives them out, with NAN for null. */
struct verdict_figures {
    double launches;
    double measured_launches;
    double conflicts; /* of loads and stores */
    double degree;
    double all_degree;
    double lost_seconds;
    double lost_share;
    double gpu_seconds;
    double measured_share;
    double unmeasured_gpu_hours;
    bool lacks_traffic; /* some kernel's atomics or cp.async are known not to have been counted */
};

enum kernel_verdict {
    KERNEL_CONFLICTS,
    KERNEL_CLEAN,
    KERNEL_NOT_MEASURED,
    KERNEL_VERDICT_COUNT
};

enum kernel_verdict verdict_of_kernel(const struct verdict_figures *figures);

/* What conflicts cost. The first that fits is the one. */
enum verdict {
    VERDICT_NOT_MEASURED,
    VERDICT_COST_UNKNOWN,
    VERDICT_WORTH_A_LOOK,
    VERDICT_TRAFFIC_UNCOUNTED,
    VERDICT_TOO_LITTLE_MEASURED,
    VERDICT_NOTHING_WORTH_FIXING,
    VERDICT_COUNT
};
extern const char *const verdict_names[VERDICT_COUNT];

enum verdict verdict_of(const struct figures *figures, bool lacks_traffic);

/* Each appends text without a last line end: what conflicts cost; how much was measured. */
void verdict_append(struct buffer *text, const struct verdict_figures *figures);
void verdict_append_coverage(struct buffer *text, const struct verdict_figures *figures);

/* Appends a share as a percentage: an upper bound rounded up, a lower one down; NAN as "-". */
void verdict_append_at_most(struct buffer *text, double share);
void verdict_append_at_least(struct buffer *text, double share);

#endif
