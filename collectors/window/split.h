/* Splits one sample among the launches that share it.
 *
 * Splitting by time would hand a clean kernel its neighbour's conflicts. Instead each launch takes
 * traffic in the mix of loads, stores and conflicts that its own samples show, and the split says
 * how far it can be trusted. */
#ifndef BANKWATCH_SPLIT_H
#define BANKWATCH_SPLIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Wavefronts by kind. Unlike the counters, these are disjoint: their sum is all wavefronts. */
enum traffic_kind {
    LOAD_NEEDED,
    LOAD_EXCESS,
    STORE_NEEDED,
    STORE_EXCESS,
    TRAFFIC_KINDS
};

struct traffic {
    double of[TRAFFIC_KINDS];
};

/* Adds `factor` times `part`. */
void traffic_add(struct traffic *total, const struct traffic *part, double factor);
double traffic_wavefronts(const struct traffic *traffic);

/* How far the clocks of samples and launches may disagree. */
#define CLOCK_SLACK_NS 500

enum rate_source {
    RATE_UNKNOWN,
    RATE_OF_SIBLINGS, /* from other launches of the same kernel and shape */
    RATE_OWN,
};

/* One launch's claim on a sample. */
struct claim {
    int64_t start_ns, end_ns; /* of the launch */
    double overlap_ns;        /* with the sample; 0 if only the clocks' slack joins them */
    enum rate_source source;
    struct traffic rate; /* per nanosecond */

    /* The result: */
    struct traffic share;
    struct traffic uncertain; /* may be wrong by this much of each kind, so the degree may be */
    double misplaced;         /* wavefronts that may have gone to, or come from, a neighbour */
};

#define SPLIT_MAX_CLAIMS 32

/* Fills in the results of 2 to SPLIT_MAX_CLAIMS claims. Their shares add up to `counted`. */
void split_sample(const struct traffic *counted, struct claim *claims, size_t claim_count);

#endif
