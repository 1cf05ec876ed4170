/* Reading the store. Each call sees one state of the database, and never waits for a write.
 *
 * Results go to a visitor, one item at a time. An item's pointers last until the visitor returns,
 * and it must not call the store. A text that was not given is NULL. After a status other than
 * STORE_OK, what was visited is to be thrown away. */
#ifndef BANKWATCH_STORE_QUERIES_H
#define BANKWATCH_STORE_QUERIES_H

#include "figures.h"
#include "store.h"

enum store_filter_field {
    FILTER_WORKLOAD,
    FILTER_RUN,
    FILTER_JOB,
    FILTER_USER,
    FILTER_HOST,
    FILTER_GPU_MODEL,
    FILTER_METHOD,
    FILTER_NAME_PART, /* of a kernel's name, in any case */
    FILTER_STATE,
    FILTER_KIND,
    FILTER_STATUS,
    FILTER_COUNT
};

/* A query ignores the fields that its items do not have. */
struct store_filter {
    const char *texts[FILTER_COUNT]; /* NULL matches everything */
    int64_t since_ns;                /* inclusive; 0 for no bound */
    int64_t until_ns;                /* exclusive; INT64_MAX for no bound */
};

#define STORE_CURSOR_KEYS 5

/* The place of an item in a list's order. */
struct store_cursor {
    bool is_set;
    int64_t keys[STORE_CURSOR_KEYS];
};

struct store_list {
    struct store_filter filter;
    size_t limit;              /* above 0 */
    struct store_cursor after; /* unset for the first page */
    void *context;             /* for the visitor */

    struct store_cursor next; /* set by the query if more items follow */
    size_t count;             /* items visited */
};

struct store_kernel {
    int64_t id;
    const char *name, *workload, *gpu_model;
    int64_t last_ns; /* its latest batch; NOT_MEASURED if the filter leaves none */
    struct figures figures;
};

struct store_shape {
    const char *grid_json, *block_json;
    int64_t shared_bytes;
};

struct store_shape_figures {
    const char *method;
    struct store_shape shape;
    struct figures figures;
};

/* A kernel in one run or, with `run` NULL, in one interval. */
struct store_point {
    const char *run, *commit, *branch;
    int64_t time_ns;
    int64_t run_count;
    bool is_baseline; /* the run is on a baseline branch, or on none */
    struct figures figures;
};

struct store_launch {
    const char *run, *method, *host, *gpu_uuid;
    int64_t rank;
    int64_t time_ns; /* its batch's, which COLUMN_START_NS counts from */
    struct store_shape shape;
    const struct batch_launch *row;
};

struct store_attachment {
    char *mode, *reason;
    int64_t time_ns;
};

struct store_run {
    const char *id, *workload, *job, *user, *cluster, *commit, *branch, *labels_json;
    int64_t time_ns, last_ns;
    bool is_baseline;
    const struct batch_problem *problems;
    size_t problem_count;
    struct store_attachment attachments[STORE_MAX_ATTACHMENTS]; /* newest first */
    size_t attachment_count;
    struct figures figures;
};

struct store_workload {
    const char *name;
    int64_t last_ns;
    struct figures figures;
};

struct store_regression {
    int64_t id, kernel_id; /* the second is NOT_MEASURED for a whole workload */
    const char *kind, *state, *workload, *gpu_model, *kernel;
    double before, after, confidence;
    bool like_for_like, counts_all_traffic, is_gradual, is_within_run, is_muted, is_firing;
    double seconds_at_stake, share_at_stake; /* NAN if unknown */
    const char *first_run, *first_commit, *last_good_run, *last_good_commit, *resolved_run;
    const char *driver_before, *driver_after; /* NULL unless they differ */
    const char *cause;                        /* NULL until it has been alerted */
    int64_t began_ns, opened_ns;
};

typedef void store_kernel_visitor(void *context, const struct store_kernel *kernel);
typedef void store_point_visitor(void *context, const struct store_point *point);
typedef void store_launch_visitor(void *context, const struct store_launch *launch);
typedef void store_run_visitor(void *context, const struct store_run *run);
typedef void store_workload_visitor(void *context, const struct store_workload *workload);
typedef void store_regression_visitor(void *context, const struct store_regression *regression);

/* Called in this order. */
struct store_kernel_detail_visitor {
    store_kernel_visitor *kernel;
    void (*symbols)(void *context, const char *const *symbols, size_t count); /* newest first */
    void (*shape)(void *context, const struct store_shape_figures *shape);    /* costliest first */
};

/* Costliest first. `total` covers all that the filter matches, on whatever page. */
enum store_status store_list_kernels(struct store *store, struct store_list *list,
                                     store_kernel_visitor *visit, struct figures *total,
                                     struct failure *failure);

enum store_status store_get_kernel(struct store *store, int64_t id,
                                   const struct store_filter *filter,
                                   const struct store_kernel_detail_visitor *visit, void *context,
                                   struct failure *failure);

struct store_history {
    int64_t kernel_id;
    int64_t step_hours; /* 0 for a point per run */
    bool newest_first;
};

enum store_status store_list_history(struct store *store, const struct store_history *history,
                                     struct store_list *list, store_point_visitor *visit,
                                     struct failure *failure);

/* Oldest first: by run, then by batch, then as in the batch. */
enum store_status store_list_launches(struct store *store, int64_t kernel_id,
                                      struct store_list *list, store_launch_visitor *visit,
                                      struct failure *failure);

/* Newest first. */
enum store_status store_list_runs(struct store *store, struct store_list *list,
                                  store_run_visitor *visit, struct failure *failure);

/* The one run that the filter, which gives FILTER_RUN, matches. */
enum store_status store_get_run(struct store *store, const struct store_filter *filter,
                                store_run_visitor *visit, void *context, struct failure *failure);

/* Costliest first. `total` is as for kernels. */
enum store_status store_list_workloads(struct store *store, struct store_list *list,
                                       store_workload_visitor *visit, struct figures *total,
                                       struct failure *failure);

/* All that the filter matches, by interval. A point has only its time and figures. */
enum store_status store_list_timeline(struct store *store, int64_t step_hours, bool newest_first,
                                      struct store_list *list, store_point_visitor *visit,
                                      struct failure *failure);

/* Latest first run first. */
enum store_status store_list_regressions(struct store *store, struct store_list *list,
                                         store_regression_visitor *visit, struct failure *failure);

enum store_status store_get_regression(struct store *store, int64_t id,
                                       store_regression_visitor *visit, void *context,
                                       struct failure *failure);

#endif
