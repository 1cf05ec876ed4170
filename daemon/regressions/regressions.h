/* Reading, accepting and reopening regressions. verdicts.h stores them. */
#ifndef BANKWATCH_REGRESSIONS_H
#define BANKWATCH_REGRESSIONS_H

#include "change_log.h"

struct regression {
    int64_t id, kernel_id; /* the second is NOT_MEASURED for a whole workload */
    const char *kind, *state, *workload, *gpu_model;
    const char *kernel, *short_name; /* NULL for a whole workload */
    double before, after, confidence;
    bool like_for_like, counts_all_traffic, is_gradual, is_within_run, is_muted, is_firing;
    double seconds_at_stake, share_at_stake; /* NAN if unknown */
    const char *first_run, *first_commit, *last_good_run, *last_good_commit, *resolved_run;
    const char *driver_before, *driver_after; /* NULL unless they differ */
    const char *cause, *library_changes;
    const char *diff;         /* of a workload's time: a JSON object */
    const char *why, *detail; /* a code for a kernel, and words for it or for the diff */
    int64_t part_of;          /* the regression of time that covers it, or NOT_MEASURED */
    bool is_gone;
    int64_t began_ns, opened_ns;
    const char *team, *user, *cluster;                                 /* of its first run */
    const char *alert_team, *alert_user, *alert_cluster, *alert_cause; /* when it began to fire */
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

/* Latest first run first. The parts of others are there only if a kind is asked for. */
void query_regressions(struct view *view, struct list *list, struct regression_list *found);

enum store_status query_regression(struct view *view, int64_t id, struct regression_list *found,
                                   struct failure *failure);

/* Whether they reflect every batch and rule that has been acknowledged. */
bool query_is_judged(struct view *view);

/* Accepts an open regression, or undoes that. Doing either again changes nothing. */
enum store_status regression_set_accepted(struct store *store, const struct author *author,
                                          int64_t id, bool is_accepted, struct failure *failure);

#endif
