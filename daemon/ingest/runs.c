#include "runs.h"

#define MAX_MESSAGES_PER_CODE 8

/* Messages may differ in every batch, so a run keeps only so many, and only so many of one code. */
static void add_problem(struct database *writer, int64_t run_id,
                        const struct batch_problem *problem)
{
    database_change(writer,
                    "INSERT INTO problems SELECT ?1, ?2, ?3"
                    " WHERE (SELECT count(*) < ?4 AND count(CASE WHEN code = ?2 THEN 1 END) < ?5"
                    "        FROM problems WHERE run_id = ?1) ON CONFLICT DO NOTHING",
                    VALUES(run_id, problem->code, problem->message ? problem->message : "",
                           BATCH_MAX_PROBLEMS, MAX_MESSAGES_PER_CODE));
}

void runs_keep_damaged(struct database *writer, const struct sql_value *row)
{
    if (database_change(writer,
                        "INSERT INTO damaged SELECT ?1, ?2, ?3, ?4, ?5, ?6 FROM runs WHERE id = ?1",
                        row))
        database_change(writer,
                        "INSERT INTO problems VALUES (?1, 'damaged_batch', 'a batch was damaged in"
                        " the database, so some launches are left out') ON CONFLICT DO NOTHING",
                        row);
}

void runs_note_change(struct database *writer, int64_t run_id)
{
    database_change(writer,
                    "INSERT INTO changed_kernels SELECT run_id, kernel_id, 0 FROM kernel_runs"
                    " WHERE run_id = ?1 ON CONFLICT (run_id, kernel_id) DO UPDATE SET hour = 0",
                    VALUES(run_id));
}

struct known_run {
    struct stored_run stored; /* its id is 0 if there is no such run */
    int64_t time_ns;
    bool has_branch, has_labels, has_commit_time;
    bool is_up_to_date; /* merging the batch would change nothing, as with most */
};

static struct known_run find_run(struct database *writer, const struct batch *batch, int64_t now_ns)
{
    const struct batch_run *run = &batch->run;
    struct rows *row = database_row(
        writer,
        "SELECT id, created_ns, first_ns, heard_hour, branch NOTNULL,"
        " EXISTS (SELECT 1 FROM run_labels WHERE run_id = runs.id), job NOTNULL, user_name NOTNULL,"
        " cluster NOTNULL, commit_id NOTNULL, commit_ns NOTNULL"
        " FROM runs WHERE run = ?1 AND workload = ?2",
        VALUES(run->id, run->workload));
    if (!row)
        return (struct known_run){0};
    struct known_run known = {{column_integer(row, 0), column_integer(row, 1)},
                              column_integer(row, 2),
                              column_integer(row, 4),
                              .has_labels = column_integer(row, 5),
                              .has_commit_time = column_integer(row, 10)};
    known.is_up_to_date =
        known.time_ns <= batch->time_ns && column_integer(row, 3) >= now_ns / HOUR_NS;
    const bool is_given[] = {run->branch, run->label_count > 0,   run->job, run->user, run->cluster,
                             run->commit, run->commit_time_ns > 0};
    for (int i = 0; i < (int)COUNT_OF(is_given); i++)
        known.is_up_to_date &= !is_given[i] || column_integer(row, 4 + i);
    rows_end(row);
    return known;
}

static void set_labels(struct database *writer, int64_t run_id, const struct batch_run *run)
{
    database_change(writer, "DELETE FROM run_labels WHERE run_id = ?1", VALUES(run_id));
    for (size_t i = 0; i < run->label_count; i++)
        database_change(writer, "INSERT INTO run_labels VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
                        VALUES(run_id, run->labels[i].name, run->labels[i].value));
}

/* Where batches disagree the earliest is right, and any may fill a gap. */
#define MERGED(field)                                                                              \
    ", " field " = coalesce(CASE WHEN ?3 < runs.first_ns THEN excluded." field " END, runs." field \
    ", excluded." field ")"

static struct known_run merge_run(struct database *writer, const struct batch *batch,
                                  const char *team, int64_t workload_id, int64_t now_ns,
                                  const struct known_run *before)
{
    const struct batch_run *run = &batch->run;
    /* clang-format off */
    database_change(writer,
        "INSERT INTO runs (run, workload, first_ns, last_ns, job, user_name, cluster, commit_id,"
        "                  branch, team, workload_id, created_ns, heard_hour, commit_ns)"
        " VALUES (?1, ?2, ?3, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, nullif(CAST(?13 AS BIGINT), 0))"
        " ON CONFLICT (run, workload) DO UPDATE SET"
        " first_ns = least(runs.first_ns, ?3), heard_hour = greatest(runs.heard_hour, ?12)"
        MERGED("job") MERGED("user_name") MERGED("cluster") MERGED("commit_id") MERGED("branch")
        MERGED("commit_ns"),
        VALUES(run->id, run->workload, batch->time_ns, run->job, run->user, run->cluster,
               run->commit, run->branch, team, workload_id, now_ns, now_ns / HOUR_NS,
               run->commit_time_ns));
    /* clang-format on */
    struct known_run after = find_run(writer, batch, now_ns);
    int64_t id = after.stored.id;
    bool has_moved = before->stored.id && after.time_ns != before->time_ns;
    if (run->label_count > 0 && (has_moved || !after.has_labels))
        set_labels(writer, id, run);
    if (has_moved)
        database_change(writer, "UPDATE kernel_runs SET run_ns = ?2 WHERE run_id = ?1",
                        VALUES(id, after.time_ns));
    if (has_moved || (before->stored.id && (after.has_branch != before->has_branch ||
                                            after.has_commit_time != before->has_commit_time)))
        runs_note_change(writer, id);
    return after;
}

struct stored_run runs_add_batch(struct database *writer, const struct batch *batch,
                                 const char *team, int64_t workload_id, int64_t now_ns)
{
    struct known_run run = find_run(writer, batch, now_ns);
    if (!run.is_up_to_date)
        run = merge_run(writer, batch, team, workload_id, now_ns, &run);
    for (size_t i = 0; i < batch->problem_count; i++)
        add_problem(writer, run.stored.id, &batch->problems[i]);
    if (batch->attachment.mode)
        database_change(
            writer,
            "INSERT INTO attachments SELECT ?1, ?2, ?3, ?4"
            " WHERE (SELECT count(*) FROM attachments WHERE run_id = ?1 AND mode <> ?2) < ?5"
            " ON CONFLICT (run_id, mode) DO UPDATE SET reason = ?3, time_ns = ?4"
            " WHERE attachments.time_ns <= ?4",
            VALUES(run.stored.id, batch->attachment.mode, batch->attachment.reason, batch->time_ns,
                   RUN_MAX_ATTACHMENTS));
    return run.stored;
}
