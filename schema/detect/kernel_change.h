/* How one kernel of a checked run differs from the bases, and what that means for the check. */
#ifndef BANKWATCH_DETECT_KERNEL_CHANGE_H
#define BANKWATCH_DETECT_KERNEL_CHANGE_H

#include "comparison.h"
#include "detector.h"

struct kernel_pair {
    const struct profile_kernel *head;
    const struct profile_kernel *base; /* in the latest base that has it; NULL if none does */
    struct linked_kernel link;         /* its lineage has been through the bases, and is used up */
    struct limits limits;
    bool has_bases;
    bool may_be_rerun; /* of the latest base, which then excuses nothing */
};

/* What of a kernel was compared. */
enum kernel_cover {
    COVER_WHOLE,
    COVER_NEW,        /* there is nothing to compare it with */
    COVER_UNTIMED,    /* its degree, but not the time that is asked for */
    COVER_UNMEASURED, /* it has no counters in the head */
    COVER_LACKING,    /* there is, or may be, but the measurements do not allow it */
    COVER_COUNT
};

/* Fills in the item's changes, verdict, reason and result. False without memory. */
bool kernel_change_judge(const struct kernel_pair *pair, struct compared_kernel *item,
                         enum kernel_cover *cover);

/* The same for a new kernel, whose `base` is one that it replaces or, if the link is in doubt, may
 * replace. The link has nothing else. */
enum kernel_cover kernel_change_judge_replacement(const struct kernel_pair *pair,
                                                  struct compared_kernel *item);

/* A bit for each method by which the kernel was measured. */
unsigned kernel_methods(const struct profile_kernel *kernel);

/* The threshold that is set, or else the one for a single run. */
double check_threshold(const struct thresholds *set, enum regression_kind kind);

#endif
