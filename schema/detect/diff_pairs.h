/* Which shape of a diff's head is which of its base, and which took the place of which. */
#ifndef BANKWATCH_DETECT_DIFF_PAIRS_H
#define BANKWATCH_DETECT_DIFF_PAIRS_H

#include "diff_side.h"

struct shape_pair {
    const struct side_shape *base, *head; /* one may be NULL */
    bool is_replacement;                  /* they are two kernels */
};

struct shape_pairs {
    struct shape_pair *items; /* the caller frees them */
    size_t count;
};

/* Puts every shape that the settled sides launch into one pair, by the rules of matching.h. False
 * without memory. */
bool shape_pairs_make(struct shape_pairs *pairs, const struct diff_side *base,
                      const struct diff_side *head);

/* Whether both are there, with as many threads. */
bool shape_pair_has_one_size(const struct shape_pair *pair);

/* Joins shapes that went with those that came and are launched as often: where the logarithm of
 * their rates' ratio is within `tolerance` of that of `speed`. */
void shape_pairs_join_replacements(struct shape_pairs *pairs, double speed, double tolerance);

#endif
