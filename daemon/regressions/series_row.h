/* A row of the table of series, and SQL for its runs. */
#ifndef BANKWATCH_SERIES_ROW_H
#define BANKWATCH_SERIES_ROW_H

#include "database.h"
#include "scope.h"

/* The `stem_id` of the series of a workload's time. Statements have it as a number. */
#define SERIES_OF_TIME 2

struct series {
    int64_t id, stem_id, configuration, run_id, first_ns, stale_ns, floor_ns;
    int64_t workload_id, model_id;
    char *workload;
    char team[TEAM_NAME_BYTES];
};

/* The judged runs of its configuration, as `j`. The caller's own parameters start at ?6. */
#define RUNS_OF_SERIES                                                                             \
    " FROM judged_runs AS j CROSS JOIN runs WHERE runs.id = j.run_id AND j.workload_id = ?1"       \
    " AND configuration = ?2 AND team = ?3"
#define SERIES_VALUES(series, ...)                                                                 \
    VALUES((series)->workload_id, (series)->configuration, (series)->team, (series)->stem_id,      \
           (series)->model_id, __VA_ARGS__)

#define HAS_MODEL_OF_SERIES                                                                        \
    "EXISTS (SELECT 1 FROM stem_runs WHERE run_id = j.run_id AND model_id = ?5)"
#define HAS_STEM_OF_SERIES                                                                         \
    "CASE WHEN ?4 = 0 THEN " HAS_MODEL_OF_SERIES                                                   \
    " WHEN ?4 = 2 THEN EXISTS (SELECT 1 FROM stretches WHERE run_id = j.run_id AND model_id = ?5)" \
    " ELSE EXISTS (SELECT 1 FROM stem_runs WHERE run_id = j.run_id AND stem_id = ?4) END"

#endif
