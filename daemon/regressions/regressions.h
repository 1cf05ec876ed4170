/* Reading and accepting regressions. verdicts.h stores them. */
#ifndef BANKWATCH_REGRESSIONS_H
#define BANKWATCH_REGRESSIONS_H

#include "view.h"

struct regression {
    int64_t id, kernel_id; /* the second is NOT_MEASURED for a whole workload */
    const char *kind, *state, *workload, *gpu_model;
    const char *kernel, *short_name; /* NULL for a whole workload */
    double before, after, confidence;
    bool like_for_like, counts_all_traffic, is_gradual, is_within_run, is_muted, is_firing;
    double seconds_at_stake, share_at_stake; /* NAN if unknown */
    const char *first_run, *first_commit, *last_good_run, *last_good_commit, *resolved_run;
    const char *driver_before, *driver_after; /* NULL unless they differ */
    const char *cause;                        /* NULL until it has been alerted */
    int64_t began_ns, opened_ns;
};

/* Zero-initialised is empty. */
struct regression_list {
    struct regression *items;
    size_t count, capacity;
    struct map texts;
};

void regression_list_free(struct regression_list *list);

/* Adds the one with this id, if there is one. It is for alerts, and so has no scope. */
void regression_list_add(struct database *reader, struct regression_list *list, int64_t id);

/* Gives each its `short_name`. */
void regression_list_shorten(struct database *reader, struct regression_list *list);

/* Latest first run first. A regression is in the scope of its first run. */
void query_regressions(struct view *view, struct list *list, struct regression_list *found);

enum store_status query_regression(struct view *view, int64_t id, struct regression_list *found,
                                   struct failure *failure);

/* Whether they reflect every batch and rule that has been acknowledged. */
bool query_is_judged(struct view *view);

/* For an open regression, or one that is accepted already. */
enum store_status regression_accept(struct store *store, int64_t id, int64_t now_ns,
                                    struct failure *failure);

#endif
