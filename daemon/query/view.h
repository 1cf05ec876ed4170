/* What a client is shown is read through a view: one state of the database, and a scope that says
 * whose runs may be seen. Nothing that takes a view writes.
 *
 * A query hands its items to a visitor. An item's pointers last until the visitor returns, and a
 * text that was not given is NULL. If view_close fails, what was visited is to be thrown away. */
#ifndef BANKWATCH_VIEW_H
#define BANKWATCH_VIEW_H

#include "ingest.h"
#include "scope.h"

struct view {
    struct store *store;
    struct database *reader; /* NULL while it is closed */
    struct scope scope;
    int64_t now_ns;
};

/* First waits for the batches that reads are to see at once. */
void view_open(struct view *view, struct ingest *ingest, struct scope scope, int64_t now_ns,
               struct give_up give_up);

/* Does nothing to one that is closed. */
enum store_status view_close(struct view *view, struct failure *failure);

/* Adds a condition that the `column` with a team's name is in the scope. */
void view_filter_teams(const struct view *view, struct statement *sql, const char *column);

/* Whether a run in the scope has the kernel. */
bool view_has_kernel(struct view *view, int64_t id, struct failure *failure);

/* Whether a run of any other team than this has used the host. */
bool view_is_host_shared(struct view *view, const char *host, const char *team);

/* Replaces each kernel's name by a short one that tells it from the others, and lasts as long as
 * `texts`. */
void view_shorten_names(struct database *reader, struct map *texts, const char **names,
                        size_t count);

enum filter_field {
    FILTER_WORKLOAD,
    FILTER_RUN, /* from here to FILTER_GPU_UUID, only the rows of runs can tell */
    FILTER_JOB,
    FILTER_USER,
    FILTER_CLUSTER,
    FILTER_COMMIT,
    FILTER_BRANCH,
    FILTER_HOST,
    FILTER_DRIVER,
    FILTER_GPU_UUID,
    FILTER_GPU_MODEL,
    FILTER_METHOD,
    FILTER_NAME_PART, /* of a kernel's name, in any case */
    FILTER_STATE,
    FILTER_KIND,
    FILTER_STATUS,
    FILTER_COUNT
};

#define FILTER_MAX_LABELS 8

/* A query ignores the fields that its items do not have. */
struct filter {
    const char *texts[FILTER_COUNT]; /* NULL matches everything */
    struct batch_label labels[FILTER_MAX_LABELS];
    size_t label_count;
    bool is_baseline_only; /* heeded only in lists of runs */
    int64_t since_ns;      /* inclusive; 0 for no bound */
    int64_t until_ns;      /* exclusive; INT64_MAX for no bound */
};

#define CURSOR_KEYS 5
#define CURSOR_TEXTS 2

/* The place of an item in a list's order. It holds all that the order goes by, so the item itself
 * may be deleted. */
struct cursor {
    bool is_set;
    int64_t keys[CURSOR_KEYS];
    char texts[CURSOR_TEXTS][BATCH_MAX_TEXT_BYTES + 1];
};

#define PLACE(...) ((struct cursor){.keys = {__VA_ARGS__}})

/* NULL counts as "". */
struct cursor place_with_texts(struct cursor place, const char *first, const char *second);

/* One page. */
struct list {
    struct filter filter;
    bool is_by_stake;    /* only for regressions */
    bool is_by_gpu_time; /* not by lost time; only for kernels and groups */
    size_t limit;        /* above 0 */
    struct cursor after; /* unset for the first page */
    void *context;       /* for the visitor */

    struct cursor next; /* set by the query if more items follow */
    size_t count;       /* items visited */
};

/* Whether the item at `place` still fits on the page. If not, the list has its `next`. */
bool list_take(struct list *list, struct cursor place);

#endif
