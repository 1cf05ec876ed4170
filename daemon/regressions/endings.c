#include "endings.h"

#include "times.h"

/* A run that has been silent for this long before another starts has ended. */
#define RUN_END_NS (10 * MINUTE_NS)

/* Runs without a kernel that was in every one, or times its usual gap if it was not. A long run
 * counts as that many. */
#define ABSENCES 3
#define RARE_ABSENCES 10

struct ending ending_by_next_run(struct database *writer, const struct series *series)
{
    struct series own = *series;
    struct rows *row = database_row(writer,
                                    "SELECT configuration, least(last_ns, (last_hour + 1) * ?2)"
                                    " FROM judged_runs CROSS JOIN runs WHERE run_id = ?1"
                                    " AND id = ?1",
                                    VALUES(series->run_id, HOUR_NS));
    if (!row)
        return (struct ending){0};
    own.configuration = column_integer(row, 0);
    int64_t end_ns = column_integer(row, 1) + RUN_END_NS;
    rows_end(row);
    row = database_row(writer,
                       "SELECT j.run_id, position_ns" RUNS_OF_SERIES " AND position_ns > ?6"
                       " AND " HAS_MODEL_OF_SERIES " ORDER BY position_ns, run LIMIT 1",
                       SERIES_VALUES(&own, end_ns));
    struct ending ending = {row ? column_integer(row, 0) : 0,
                            row ? column_integer(row, 1) : INT64_MAX};
    rows_end(row);
    return ending;
}

struct ending ending_by_absence(struct database *writer, const struct series *series,
                                const struct finding *finding)
{
    struct ending ending = {0, INT64_MAX};
    int64_t needed = 0, absences = 0, first_run_id = 0;
    struct rows *rows = database_query(
        writer,
        "SELECT j.run_id, position_ns, is_long" RUNS_OF_SERIES " AND position_ns > ?6"
        " AND " HAS_MODEL_OF_SERIES " ORDER BY position_ns, run LIMIT 1000",
        SERIES_VALUES(series, finding->seen_until_ns));
    while (ending.run_id == 0 && rows_next(rows)) {
        if (first_run_id == 0) {
            first_run_id = column_integer(rows, 0);
            int64_t runs = database_integer(
                writer,
                "SELECT count(*)" RUNS_OF_SERIES " AND position_ns BETWEEN ?6 AND ?7"
                " AND " HAS_MODEL_OF_SERIES,
                SERIES_VALUES(series, finding->seen_from_ns, finding->seen_until_ns));
            needed =
                runs > finding->seen_runs ? RARE_ABSENCES * runs / finding->seen_runs : ABSENCES;
        }
        absences += column_integer(rows, 2) ? ABSENCES : 1;
        if (absences >= needed)
            ending = (struct ending){first_run_id, column_integer(rows, 1)};
    }
    rows_end(rows);
    return ending;
}
