/* What changed in a kernel that got slower. docs/diff.md has the rules. */
#ifndef BANKWATCH_DETECT_DIFF_WHY_H
#define BANKWATCH_DETECT_DIFF_WHY_H

#include "diff_side.h"

/* Of a rise in time, for a lower clock to be its cause. */
#define CLOCK_EXPLAINS_SHARE 0.7

/* Zero-initialised is not known. */
struct why {
    const char *code;
    char words[128];
};

/* The shapes are of those settled sides. Not known unless the second is slower. */
struct why why_slower(const struct diff_side *base, const struct side_shape *before,
                      const struct diff_side *head, const struct side_shape *after);

/* The same for a kernel's shape that gained most time. Its keys on the two sides may differ. */
struct why why_kernel_slower(const struct diff_side *base, const char *base_name,
                             const struct diff_side *head, const char *head_name);

/* Whether the head's lower clock accounts for times that are `ratio` times the base's. */
bool why_is_clock(const struct diff_side *base, const struct diff_side *head, double ratio);

#endif
