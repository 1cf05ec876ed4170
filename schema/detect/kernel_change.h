/* How one kernel of a checked run differs from the bases, and what that means for the check. */
#ifndef BANKWATCH_DETECT_KERNEL_CHANGE_H
#define BANKWATCH_DETECT_KERNEL_CHANGE_H

#include "kernel_pair.h"

/* What of a kernel was compared. */
enum kernel_cover {
    COVER_WHOLE,
    COVER_NEW,        /* there is nothing to compare it with */
    COVER_UNTIMED,    /* its degree, but not the time that is asked for */
    COVER_UNMEASURED, /* it has no counters in the head */
    COVER_LACKING,    /* there is, or may be, but the measurements do not allow it */
    COVER_DOUBTFUL,   /* its degree is higher, but perhaps by chance */
    COVER_COUNT
};

/* Fills in the item's changes, verdict, reason and result. False without memory. */
bool kernel_change_judge(const struct kernel_pair *pair, struct compared_kernel *item,
                         enum kernel_cover *cover);

/* How well sampled runs show which kernels have come and gone. */
enum sight {
    SIGHT_PARTIAL,
    SIGHT_ALIKE, /* their windows caught the same kernels, but for kin */
    SIGHT_WHOLE, /* their stretches counted all, or their windows caught most launches */
};

/* The same for a new kernel, whose `base` is one that it replaces or, if the link is in doubt, may
 * replace. The link has nothing else. */
enum kernel_cover kernel_change_judge_replacement(const struct kernel_pair *pair, enum sight sight,
                                                  struct compared_kernel *item);

#endif
