#include "time_links.h"

#include <stdlib.h>

#include "hash.h"
#include "json_writer.h"
#include "query_upgrades.h"
#include "stored_side.h"

#define ENOUGH_BATCHES 16 /* for a run's rows to show what its stretches miss */

struct runs_diff {
    struct diff_side base, head;
    struct diff diff;
};

/* The caller calls end_diff, whatever this returns. */
static bool begin_diff(struct database *database, int64_t model_id, int64_t base_id,
                       int64_t head_id, struct runs_diff *runs)
{
    *runs = (struct runs_diff){0};
    stored_side_add(database, stored_side_opening(database, base_id, model_id), &runs->base);
    stored_side_add(database, stored_side_opening(database, head_id, model_id), &runs->head);
    return database_require_memory(database, diff_sides(&runs->base, &runs->head, &runs->diff));
}

static void end_diff(struct runs_diff *runs)
{
    diff_free(&runs->diff);
    diff_side_free(&runs->base);
    diff_side_free(&runs->head);
}

/* 0 if the run has no stretches, as once it has expired. */
static uint64_t stamp_of(struct database *writer, int64_t run_id)
{
    return (uint64_t)database_integer(
        writer,
        "SELECT max(id) * (?3 + 1) + (SELECT least(coalesce(sum(batches), 0), ?3) FROM run_hours"
        " WHERE run_id = ?1) FROM stretches WHERE run_id = (SELECT id FROM runs"
        " WHERE id = ?1) AND time_ns < ?2",
        VALUES(run_id, stored_side_opening(writer, run_id, 0).until_ns, ENOUGH_BATCHES));
}

struct linking {
    struct database *writer;
    int64_t run_id, model_id;
};

static void add_version_change(void *context, const struct version_change *change)
{
    const struct linking *linking = context;
    database_change(
        linking->writer,
        "INSERT INTO version_changes (run_id, model_id, name, old_version, new_version)"
        " VALUES (?1, ?2, ?3, ?4, ?5)",
        VALUES(linking->run_id, linking->model_id, change->name, change->before, change->after));
}

struct time_link time_links_find(struct database *writer, int64_t model_id, int64_t previous_id,
                                 int64_t run_id)
{
    uint64_t of_previous = stamp_of(writer, previous_id);
    int64_t stamp = (int64_t)(hash_mix(hash_mix(of_previous) ^ stamp_of(writer, run_id)) >> 1);
    struct rows *row = database_row(
        writer,
        "SELECT change, uncertainty, structural, of_one_kernel FROM time_links WHERE run_id = ?1"
        " AND model_id = ?2 AND previous_id = ?3 AND (stamp = ?4 OR ?5 = 1)",
        VALUES(run_id, model_id, previous_id, stamp, of_previous == 0));
    struct time_link link = {0};
    if (row) {
        link = (struct time_link){column_real(row, 0), column_real(row, 1), column_real(row, 2),
                                  column_real(row, 3)};
        rows_end(row);
        return link;
    }
    struct runs_diff runs;
    if (begin_diff(writer, model_id, previous_id, run_id, &runs))
        link = time_link_of(&runs.diff);
    end_diff(&runs);
    const struct sql_value *values = VALUES(run_id, model_id, previous_id, stamp, link.change,
                                            link.uncertainty, link.structural, link.of_one_kernel);
    database_send(writer,
                  "INSERT INTO time_links VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"
                  " ON CONFLICT (run_id, model_id) DO UPDATE SET (previous_id, stamp, change,"
                  " uncertainty, structural, of_one_kernel) = (?3, ?4, ?5, ?6, ?7, ?8)",
                  values);
    database_send(writer, "DELETE FROM version_changes WHERE run_id = ?1 AND model_id = ?2",
                  values);
    query_version_changes(writer, previous_id, run_id, model_id, add_version_change,
                          &(struct linking){writer, run_id, model_id});
    return link;
}

bool time_links_store_diff(struct database *writer, const struct series *series,
                           int64_t regression_id, const struct finding *finding)
{
    struct runs_diff runs;
    struct buffer json = {0}, summary = {0};
    int64_t head_id =
        finding->is_gradual
            ? database_integer(writer,
                               "SELECT j.run_id" RUNS_OF_SERIES " AND " HAS_STEM_OF_SERIES
                               " AND position_ns = ?6 ORDER BY time_ns LIMIT 1",
                               SERIES_VALUES(series, finding->changed_ns))
            : finding->first.run_id;
    if (begin_diff(writer, series->model_id, finding->last_good.run_id, head_id, &runs) &&
        !runs.diff.lack) {
        json_open_object(&json, NULL);
        diff_write(&json, &runs.diff, DIFF_BRIEF_ITEMS);
        json_close_object(&json);
        diff_append_summary(&summary, &runs.diff);
        database_require_memory(writer, !json.failed && !summary.failed);
        database_change(writer, "UPDATE regressions SET diff = ?2, diff_summary = ?3 WHERE id = ?1",
                        VALUES(regression_id, json.data, summary.data));
    }
    bool is_of_clock = runs.diff.is_of_clock;
    buffer_free(&json);
    buffer_free(&summary);
    end_diff(&runs);
    return is_of_clock;
}

struct why time_links_why_slower(struct database *reader, int64_t regression_id)
{
    struct why why = {0};
    struct rows *row = database_row(
        reader,
        "SELECT model_id, last_good_run_id, first_run_id, name FROM regressions CROSS JOIN kernels"
        " WHERE regressions.id = ?1 AND kernels.id = kernel_id AND kind = 'duration'"
        " AND last_good_run_id <> first_run_id",
        VALUES(regression_id));
    if (!row)
        return why;
    struct runs_diff runs;
    char *name = column_copy(reader, row, 3);
    if (begin_diff(reader, column_integer(row, 0), column_integer(row, 1), column_integer(row, 2),
                   &runs) &&
        name)
        why = why_kernel_slower(&runs.base, name, &runs.head, name);
    end_diff(&runs);
    free(name);
    return why;
}
