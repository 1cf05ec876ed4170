/* One kernel of a checked run, beside what the bases have of it. */
#ifndef BANKWATCH_DETECT_KERNEL_PAIR_H
#define BANKWATCH_DETECT_KERNEL_PAIR_H

#include <math.h>

#include "comparison.h"
#include "detector.h"

/* A sampled run is unlikely to miss a kernel of which another has so many. */
#define REGULAR_LAUNCHES 8

#define UNKNOWN_CHANGE ((struct change){.before = NAN, .after = NAN})

struct kernel_pair {
    const struct profile_kernel *head;
    const struct profile_kernel *base; /* in the latest base that has it; NULL if none does */
    struct linked_kernel link;         /* its lineage has been through the bases, and is used up */
    struct limits limits;
    bool has_bases;
    bool may_be_rerun;     /* of the latest base, which then excuses nothing */
    struct change counted; /* its time by the stretches of that base and the head, or NAN */
    bool is_mostly_seen;   /* in both runs, most launches were measured */
};

/* A bit for each method by which the kernel was measured. */
unsigned kernel_methods(const struct profile_kernel *kernel);

/* The threshold that is set, or else the one for a single run. */
double check_threshold(const struct thresholds *set, enum regression_kind kind);

bool kernel_names_share_template(const char *a, const char *b);

double kernel_pair_threshold(const struct kernel_pair *pair, enum regression_kind kind);

bool evidence_is_sampled(const struct evidence *shape);

/* The base's shape that this one of the head stands for, or NULL. */
const struct evidence *kernel_pair_counterpart(const struct kernel_pair *pair,
                                               const struct evidence *own);

/* Whether its shapes are judged as a whole. */
bool kernel_pair_is_pooled(const struct kernel_pair *pair, enum measure measure);

/* Whether enough bases had the kernel to show how much it differs from run to run. */
bool kernel_pair_knows_noise(const struct kernel_pair *pair);

#endif
