/* The store's part in detection: judging, rules and comparisons. As in store.h otherwise. */
#ifndef BANKWATCH_STORE_DETECTION_H
#define BANKWATCH_STORE_DETECTION_H

#include "comparison.h"
#include "store_queries.h"

/* Runs on these branches, or on none, make the baseline. `branches` has commas between them.
 * Another list than the stored one has every run judged again. */
enum store_status store_set_baseline(struct store *store, const char *branches,
                                     struct failure *failure);

/* Whether the regressions reflect every batch and rule stored so far. */
enum store_status store_is_judged(struct store *store, bool *is_judged, struct failure *failure);

/* One pass over all that has changed. Zero-initialised is its start. */
struct store_round {
    int64_t last_run_id, last_series_id;
    int slices;
    int64_t slice_took_ns; /* the latest, which one long replay may take past its budget */
    bool has_all_runs, is_over;
    bool is_hurried; /* the newest runs are served in between from the start, not only when it drags
                      */
};

/* Takes the round further, in one transaction of about `budget_ns`. */
enum store_status store_judge(struct store *store, struct store_round *round, int64_t now_ns,
                              int64_t budget_ns, struct failure *failure);

/* What can be set for a workload or a kernel: a threshold of each kind, then whether it is muted.
 */
#define RULE_MUTED KIND_COUNT
#define RULE_FIELD_COUNT (KIND_COUNT + 1)

struct store_rule {
    const char *workload; /* in a change, may be NULL if the kernel is given */
    int64_t kernel_id;    /* NOT_MEASURED for the whole workload */
    const char *kernel, *gpu_model;
    double values[RULE_FIELD_COUNT]; /* NAN if not set; 1 or 0 for RULE_MUTED */
};

typedef void store_rule_visitor(void *context, const struct store_rule *rule);

/* Changes the fields whose bits are in `fields`, and visits the result. A rule that is left with
 * nothing set is removed. */
enum store_status store_set_rule(struct store *store, const struct store_rule *rule,
                                 unsigned fields, store_rule_visitor *visit, void *context,
                                 struct failure *failure);

/* Oldest first. */
enum store_status store_list_rules(struct store *store, struct store_list *list,
                                   store_rule_visitor *visit, struct failure *failure);

/* Fills the comparison's head and bases, from the run `base` or, if that is NULL, the baseline.
 * `workload` may be NULL. Whatever the status, the caller calls comparison_free. */
enum store_status store_load_comparison(struct store *store, const char *head, const char *base,
                                        const char *workload, struct compared_runs *comparison,
                                        struct failure *failure);

#endif
