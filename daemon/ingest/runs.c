#include "runs.h"

#include <stdio.h>
#include <stdlib.h>

#include "hash.h"

#define MAX_MESSAGES_PER_CODE 8

/* Messages may differ in every batch, so a run keeps only so many, and only so many of one code. */
static void add_problem(struct database *writer, int64_t run_id,
                        const struct batch_problem *problem)
{
    database_send(writer,
                  "INSERT INTO problems SELECT ?1, ?2, ?3"
                  " WHERE (SELECT count(*) < ?4 AND count(CASE WHEN code = ?2 THEN 1 END) < ?5"
                  "        FROM problems WHERE run_id = ?1) ON CONFLICT DO NOTHING",
                  VALUES(run_id, problem->code, problem->message ? problem->message : "",
                         BATCH_MAX_PROBLEMS, MAX_MESSAGES_PER_CODE));
}

int64_t runs_arrival_ns(struct database *database, int64_t clock_ns)
{
    return database_integer(database, "SELECT greatest(steady_ns, ?1) FROM upkeep",
                            VALUES(clock_ns));
}

void runs_note_wrong_clock(struct database *writer, int64_t run_id, const char *host,
                           int64_t ahead_ns)
{
    char message[256];
    int64_t size_ns = llabs(ahead_ns);
    bool in_days = size_ns >= 2 * DAY_NS, in_hours = size_ns >= 2 * HOUR_NS;
    snprintf(message, sizeof message,
             "the clock of %.100s is about %.0f %s %s; verdicts allow for that, but charts show the"
             " times as sent, so set it right",
             host ? host : "a node",
             (double)size_ns / (double)(in_days    ? DAY_NS
                                        : in_hours ? HOUR_NS
                                                   : MINUTE_NS),
             in_days    ? "days"
             : in_hours ? "hours"
                        : "minutes",
             ahead_ns > 0 ? "ahead" : "behind");
    add_problem(writer, run_id, &(struct batch_problem){"wrong_clock", message});
}

void runs_keep_damaged(struct database *writer, const struct sql_value *row)
{
    if (database_change(writer,
                        "INSERT INTO damaged SELECT ?1, ?2, ?3, ?4, ?5, ?6 FROM runs WHERE id = ?1",
                        row))
        database_send(writer,
                      "INSERT INTO problems VALUES (?1, 'damaged_batch', 'a batch was damaged in"
                      " the database, so some launches are left out') ON CONFLICT DO NOTHING",
                      row);
}

void runs_note_change(struct database *writer, int64_t run_id)
{
    database_send(writer,
                  "INSERT INTO changed_kernels SELECT run_id, kernel_id, 0 FROM kernel_runs"
                  " WHERE run_id = ?1 ON CONFLICT (run_id, kernel_id) DO UPDATE SET hour = 0",
                  VALUES(run_id));
}

struct known_run {
    struct stored_run stored; /* its id is 0 if there is no such run */
    int64_t time_ns;
    int64_t library_sum; /* of their hashes */
    bool has_branch, has_labels, has_commit_time;
    bool is_up_to_date; /* merging the batch would change nothing, as with most */
};

/* Two teams' runs of one name are two runs. But one owner's run stays whole when the teams file
 * changes while it is under way. */
static struct known_run find_run(struct database *writer, const struct batch *batch,
                                 const struct run_owner *owner, int64_t now_ns)
{
    const struct batch_run *run = &batch->run;
    struct rows *row = database_row(
        writer,
        "SELECT id, created_ns, first_ns, heard_hour, branch NOTNULL,"
        " EXISTS (SELECT 1 FROM run_labels WHERE run_id = runs.id), job NOTNULL, user_name NOTNULL,"
        " cluster NOTNULL, commit_id NOTNULL, commit_ns NOTNULL,"
        " (SELECT CAST(sum(hash) AS BIGINT) FROM run_libraries WHERE run_id = runs.id)"
        " FROM runs WHERE run = ?1 AND workload = ?2"
        " AND (team = ?3 OR (has_fixed_team + ?4 = 0 AND CASE WHEN ?5 <> '' THEN namespace = ?5"
        "  ELSE namespace ISNULL AND ?6 IN ('', user_name) END))"
        " ORDER BY team = ?3 DESC, id LIMIT 1",
        VALUES(run->id, run->workload, owner->team, owner->has_fixed_team,
               owner->namespace ? owner->namespace : "", run->user ? run->user : ""));
    if (!row)
        return (struct known_run){0};
    struct known_run known = {{column_integer(row, 0), column_integer(row, 1)},
                              column_integer(row, 2),
                              column_integer(row, 11),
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
    database_send(writer, "DELETE FROM run_labels WHERE run_id = ?1", VALUES(run_id));
    for (size_t i = 0; i < run->label_count; i++)
        database_send(writer, "INSERT INTO run_labels VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
                      VALUES(run_id, run->labels[i].name, run->labels[i].value));
}

/* Where batches disagree the earliest is right, and any may fill a gap. */
#define MERGED(field, value)                                                                       \
    ", " field " = coalesce(CASE WHEN ?2 < first_ns THEN " value " END, " field ", " value ")"

#define COMMIT_NS "nullif(CAST(?17 AS BIGINT), 0)"

static struct known_run merge_run(struct database *writer, const struct batch *batch,
                                  const struct run_owner *owner, int64_t workload_id,
                                  int64_t now_ns, const struct known_run *before)
{
    const struct batch_run *run = &batch->run;
    /* clang-format off */
    database_send(writer, before->stored.id ?
        "UPDATE runs SET first_ns = least(first_ns, ?2), heard_hour = greatest(heard_hour, ?3)"
        MERGED("job", "?4") MERGED("user_name", "?5") MERGED("cluster", "?6")
        MERGED("commit_id", "?7") MERGED("branch", "?8") MERGED("account", "?9")
        MERGED("commit_ns", COMMIT_NS) " WHERE id = ?1" :
        "INSERT INTO runs (first_ns, last_ns, heard_hour, job, user_name, cluster, commit_id,"
        " branch, account, namespace, team, has_fixed_team, run, workload, workload_id, created_ns,"
        " commit_ns)"
        " VALUES (?2, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16,"
        " " COMMIT_NS ")",
        VALUES(before->stored.id, batch->time_ns, runs_arrival_ns(writer, now_ns) / HOUR_NS, run->job, run->user,
               run->cluster, run->commit, run->branch, owner->account, owner->namespace,
               owner->team, owner->has_fixed_team, run->id, run->workload, workload_id, now_ns,
               run->commit_time_ns));
    /* clang-format on */
    struct known_run after = find_run(writer, batch, owner, now_ns);
    int64_t id = after.stored.id;
    bool has_moved = before->stored.id && after.time_ns != before->time_ns;
    if (run->label_count > 0 && (has_moved || !after.has_labels))
        set_labels(writer, id, run);
    if (has_moved)
        database_send(writer, "UPDATE kernel_runs SET run_ns = ?2 WHERE run_id = ?1",
                      VALUES(id, after.time_ns));
    if (has_moved || (before->stored.id && (after.has_branch != before->has_branch ||
                                            after.has_commit_time != before->has_commit_time)))
        runs_note_change(writer, id);
    return after;
}

static int64_t hash_of_library(const struct batch_label *library)
{
    return (int64_t)(hash_mix(hash_text(hash_text(HASH_START, library->name), library->value)) >>
                     33);
}

/* Most batches bring what is there. */
static void add_libraries(struct database *writer, const struct known_run *run,
                          const struct batch_source *source)
{
    const struct batch_label *end = source->libraries + source->library_count;
    int64_t sum = 0;
    for (const struct batch_label *each = source->libraries; each < end; each++)
        sum += hash_of_library(each);
    if (sum == run->library_sum)
        return;
    for (const struct batch_label *each = source->libraries; each < end; each++)
        database_send(
            writer,
            "INSERT INTO run_libraries AS l SELECT ?1, ?2, ?3, ?4 WHERE (SELECT count(*)"
            " FROM run_libraries WHERE run_id = ?1 AND name <> ?2) < ?5 ON CONFLICT (run_id, name)"
            " DO UPDATE SET version = ?3, hash = ?4 WHERE l.version < ?3",
            VALUES(run->stored.id, each->name, each->value, hash_of_library(each),
                   BATCH_MAX_LABELS));
}

struct stored_run runs_add_batch(struct database *writer, const struct batch *batch,
                                 const struct run_owner *owner, int64_t workload_id, int64_t now_ns)
{
    struct known_run run = find_run(writer, batch, owner, now_ns);
    if (!run.is_up_to_date)
        run = merge_run(writer, batch, owner, workload_id, now_ns, &run);
    for (size_t i = 0; i < batch->problem_count; i++)
        add_problem(writer, run.stored.id, &batch->problems[i]);
    if (batch->source.library_count > 0)
        add_libraries(writer, &run, &batch->source);
    if (batch->attachment.mode)
        database_send(
            writer,
            "INSERT INTO attachments SELECT ?1, ?2, ?3, ?4"
            " WHERE (SELECT count(*) FROM attachments WHERE run_id = ?1 AND mode <> ?2) < ?5"
            " ON CONFLICT (run_id, mode) DO UPDATE SET reason = ?3, time_ns = ?4"
            " WHERE attachments.time_ns <= ?4",
            VALUES(run.stored.id, batch->attachment.mode, batch->attachment.reason, batch->time_ns,
                   RUN_MAX_ATTACHMENTS));
    return run.stored;
}
