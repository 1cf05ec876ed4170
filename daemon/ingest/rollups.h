/* Figures added up over time, as rows of numbers that SQL can sum.
 *
 * The rollups of runs hold everything, and joined with `runs` they answer any filter or grouping.
 * Those of the other subjects are the same figures added up beforehand, for the usual questions.
 *
 * A batch is added to fresh rows only: one level, whose few pages stay in the cache. Once its hour
 * is over, a fresh row is settled: added to its hour, its day and all time, and deleted. A reader
 * covers its range with the coarsest levels that fit and adds the fresh rows, so what it sees does
 * not depend on what has been settled. */
#ifndef BANKWATCH_ROLLUPS_H
#define BANKWATCH_ROLLUPS_H

#include "database.h"
#include "kernel_lines.h"

#define HOURS_PER_DAY 24
#define END_OF_HOURS (INT64_C(1) << 32) /* beyond any batch's */

/* The database, and some statements, hold the numbers of both enums. */
enum rollup_subject {
    OF_RUN = 0,      /* by driver, and up to LEVEL_HOUR by host; with kernels and their shapes */
    OF_WORKLOAD = 1, /* with kernels */
    OF_FLEET = 2,    /* its owner is 0 */
    OF_HOST = 3,
    OF_GPU = 4,
    SUBJECT_COUNT
};

enum rollup_level {
    LEVEL_FRESH = 0,
    LEVEL_HOUR = 1,
    LEVEL_DAY = 2,
    LEVEL_ALL = 3,
};

/* The first four members are a period: all of an owner's rows for one stretch of time. */
struct rollup_key {
    int64_t subject, level;
    int64_t owner; /* the id of the run, workload, host or GPU */
    int64_t hour;  /* the first that it covers */
    int64_t model_id, method;
    int64_t host_id, driver_id; /* 0 where they do not apply */
};

/* The key of the row of that level which covers this one's hour. */
struct rollup_key rollup_key_at(struct rollup_key key, enum rollup_level level);

struct rollup {
    struct rollup_key key;
    int64_t kernel_list; /* 0 for none */
    struct total total;
};

/* Of `rollups AS r`, for rollups_read. */
#define ROLLUP_COLUMNS                                                                             \
    "r.subject, r.level, r.owner, r.hour, r.model_id, r.method, r.host_id, r.driver_id,"           \
    " r.kernel_list, r.last_ns, {r.@}"

struct rollup rollups_read(struct rows *row);

/* From a time and the columns of {@}. */
struct total column_total(struct rows *row, int column);

/* Is told of at least those kernels that are new to a rollup. */
struct kernel_note {
    void (*call)(void *context, int64_t kernel_id); /* or NULL */
    void *context;
};

/* Adds to a rollup, and if its subject has kernels adds the sorted lines to those. */
void rollups_add(struct database *writer, struct rollup_key key, const struct total *total,
                 const struct kernel_lines *lines, struct kernel_note note);

/* The same for the key's hour, its day and all time. */
void rollups_add_settled(struct database *writer, struct rollup_key key, const struct total *total,
                         const struct kernel_lines *lines);

/* Adds one rollup to another. */
void rollups_add_rollup(struct database *writer, struct rollup_key key, const struct rollup *part);

/* Each takes a step in settling the fresh rows, of the hours before this one or of the key's owner
 * and hour. False if there are none. */
bool rollups_settle_before(struct database *writer, int64_t hour);
bool rollups_settle_period(struct database *writer, struct rollup_key key);

void rollups_delete_period(struct database *writer, struct rollup_key key);

/* Takes out of a batch's figures the hours that gpu_hours_add has been given before. */
void gpu_hours_count_once(struct database *writer, struct rollup_key key, int64_t gpu_id,
                          int64_t rank, struct figures *figures);

/* Adds to one GPU's part of a run's hour. `key` is the run's. */
void gpu_hours_add(struct database *writer, struct rollup_key key, int64_t gpu_id, int64_t rank,
                   const struct total *total);

#endif
