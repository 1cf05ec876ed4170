/* Which kernel of a run is which of those before it, among kernels whose names have one stem.
 *
 * Generators put counters and hashes into names, so a name may be new for an old kernel, or pass to
 * another. docs/regressions.md states the rules. */
#ifndef BANKWATCH_DETECT_MATCHING_H
#define BANKWATCH_DETECT_MATCHING_H

#include "evidence.h"

/* A kernel as one run showed it. A figure is NAN if unknown. */
struct likeness {
    int64_t kernel, number, first_ns;
    int64_t variant, key; /* of its costliest shape */
    int family;
    double size, degree, duration_ns;
};

/* Of an observation of one kernel. */
struct likeness likeness_of(const struct observation *kernel);

/* Whether the two could be one kernel in which nothing changed. */
bool likeness_is_unchanged(const struct likeness *before, const struct likeness *now);

/* ... by the stricter measure for two whose names have nothing in common. */
bool likeness_is_twin(const struct likeness *before, const struct likeness *now);

#define NO_PARTNER (-1)

struct candidate {
    struct likeness likeness;
    bool was_in_last;  /* of an earlier kernel: the latest run had it */
    bool is_regular;   /* ... and so did those before, so that its absence is news */
    bool is_same_code; /* ... and it was last seen at the present commit */
    bool has_lapsed;   /* ... or it had left, so that its number may be another's now */
    int partner;       /* the result: an index into the other list */
    bool is_in_doubt;  /* ... and of a present one without a partner: it may be an earlier one */
};

/* No two of one list have the same name, except 0 for none. False without memory. */
bool match_kernels(struct candidate *earlier, size_t earlier_count, struct candidate *present,
                   size_t present_count);

#endif
