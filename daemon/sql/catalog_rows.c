#include "catalog_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "detection.h"
#include "hash.h"
#include "json_writer.h"
#include "kernel_name.h"
#include "times.h"

#define DIMENSIONS_JSON_BYTES 72
#define MAX_MESSAGES_PER_CODE 8

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static int64_t find_or_add(struct database *writer, const char *select, const char *insert,
                           const struct sql_value *values)
{
    int64_t id = database_integer(writer, select, values);
    if (id == 0 && database_change(writer, insert, values))
        id = database_last_id(writer);
    return id;
}

/* Messages may differ in every batch, so a run keeps only so many, and only so many of one code. */
static void add_problem(struct database *writer, int64_t run_id,
                        const struct batch_problem *problem)
{
    database_change(writer,
                    "INSERT INTO problems SELECT ?1, ?2, ?3"
                    " WHERE (SELECT count(*) < ?4 AND total(code = ?2) < ?5"
                    "        FROM problems WHERE run_id = ?1)"
                    " ON CONFLICT DO NOTHING",
                    SQL_VALUES(SQL_INTEGER(run_id), SQL_TEXT(problem->code),
                               SQL_TEXT(or_empty(problem->message)),
                               SQL_INTEGER(BATCH_MAX_PROBLEMS),
                               SQL_INTEGER(MAX_MESSAGES_PER_CODE)));
}

static void write_labels(struct buffer *json, const struct batch_run *run)
{
    if (run->label_count == 0)
        return;
    json_open_object(json, NULL);
    for (size_t i = 0; i < run->label_count; i++)
        json_text(json, run->labels[i].name, run->labels[i].value);
    json_close_object(json);
}

/* Where batches disagree the earliest is right, and any may fill a gap. */
#define MERGED(field)                                                                              \
    field " = coalesce(CASE WHEN excluded.first_ns < first_ns THEN excluded." field " END, " field \
          ", excluded." field ")"

static void merge_run(struct database *writer, const struct batch *batch, int64_t workload_id,
                      int64_t now_ns)
{
    const struct batch_run *run = &batch->run;
    struct buffer labels = {0};
    write_labels(&labels, run);
    if (labels.failed)
        database_fail(writer, "out of memory");
    /* clang-format off */
    database_change(writer,
        "INSERT INTO runs (run, workload, first_ns, last_ns, job, user, cluster, commit_id, branch,"
        "                  labels, workload_id, created_ns, heard_hour)"
        " VALUES (?1, ?2, ?3, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)"
        " ON CONFLICT (run, workload) DO UPDATE SET"
        " first_ns = min(first_ns, ?3), heard_hour = max(heard_hour, ?12), "
        MERGED("job") ", " MERGED("user") ", " MERGED("cluster") ", " MERGED("commit_id") ", "
        MERGED("branch") ", " MERGED("labels"),
        SQL_VALUES(SQL_TEXT(run->id), SQL_TEXT(run->workload), SQL_INTEGER(batch->time_ns),
                   SQL_TEXT(run->job), SQL_TEXT(run->user), SQL_TEXT(run->cluster),
                   SQL_TEXT(run->commit), SQL_TEXT(run->branch), SQL_TEXT(labels.data),
                   SQL_INTEGER(workload_id), SQL_INTEGER(now_ns), SQL_INTEGER(now_ns / HOUR_NS)));
    /* clang-format on */
    buffer_free(&labels);
}

struct known_run {
    int64_t id; /* 0 if there is no such run */
    int64_t time_ns, created_ns;
    bool has_branch;
    bool is_up_to_date; /* merging the batch would change nothing, as with most */
};

static struct known_run find_run(struct database *writer, const struct batch *batch, int64_t now_ns)
{
    const struct batch_run *run = &batch->run;
    sqlite3_stmt *row =
        database_row(writer,
                     "SELECT id, first_ns, heard_hour, branch NOTNULL, job NOTNULL, user NOTNULL,"
                     " cluster NOTNULL, commit_id NOTNULL, labels NOTNULL, created_ns"
                     " FROM runs WHERE run = ?1 AND workload = ?2",
                     SQL_VALUES(SQL_TEXT(run->id), SQL_TEXT(run->workload)));
    if (!row)
        return (struct known_run){0};
    struct known_run known = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                              sqlite3_column_int64(row, 9),
                              .has_branch = sqlite3_column_int(row, 3)};
    known.is_up_to_date =
        known.time_ns <= batch->time_ns && sqlite3_column_int64(row, 2) >= now_ns / HOUR_NS;
    const bool is_given[] = {run->branch,  run->job,    run->user,
                             run->cluster, run->commit, run->label_count > 0};
    for (int i = 0; i < (int)COUNT_OF(is_given); i++)
        known.is_up_to_date &= !is_given[i] || sqlite3_column_int(row, 3 + i);
    sqlite3_reset(row);
    return known;
}

struct catalog_run catalog_add_run(struct database *writer, const struct batch *batch,
                                   int64_t workload_id, int64_t now_ns)
{
    struct known_run before = find_run(writer, batch, now_ns), after = before;
    if (!before.is_up_to_date) {
        merge_run(writer, batch, workload_id, now_ns);
        after = find_run(writer, batch, now_ns);
    }
    if (before.id && (after.time_ns != before.time_ns || after.has_branch != before.has_branch))
        detection_note_change(writer, after.id, 0);
    for (size_t i = 0; i < batch->problem_count; i++)
        add_problem(writer, after.id, &batch->problems[i]);
    if (batch->attachment.mode)
        database_change(
            writer,
            "INSERT INTO attachments SELECT ?1, ?2, ?3, ?4"
            " WHERE (SELECT count(*) FROM attachments WHERE run_id = ?1 AND mode <> ?2) < ?5"
            " ON CONFLICT (run_id, mode) DO UPDATE SET reason = ?3, time_ns = ?4"
            " WHERE time_ns <= ?4",
            SQL_VALUES(SQL_INTEGER(after.id), SQL_TEXT(batch->attachment.mode),
                       SQL_TEXT(batch->attachment.reason), SQL_INTEGER(batch->time_ns),
                       SQL_INTEGER(STORE_MAX_ATTACHMENTS)));
    return (struct catalog_run){after.id, after.created_ns};
}

struct catalog_source catalog_add_source(struct database *writer, const struct batch *batch)
{
    const struct batch_source *source = &batch->source;
    struct catalog_source ids;
    ids.workload_id = find_or_add(writer, "SELECT id FROM workloads WHERE workload = ?1",
                                  "INSERT INTO workloads (workload) VALUES (?1)",
                                  SQL_VALUES(SQL_TEXT(batch->run.workload)));
    ids.model_id = find_or_add(writer, "SELECT id FROM gpu_models WHERE gpu_model = ?1",
                               "INSERT INTO gpu_models (gpu_model) VALUES (?1)",
                               SQL_VALUES(SQL_TEXT(source->gpu_model)));
    ids.host_id = find_or_add(writer, "SELECT id FROM hosts WHERE host = ?1",
                              "INSERT INTO hosts (host) VALUES (?1)",
                              SQL_VALUES(SQL_TEXT(or_empty(source->host))));
    ids.gpu_id = find_or_add(
        writer, "SELECT id FROM gpus WHERE gpu_uuid = ?1 AND known_by_host = ?2 AND gpu_model = ?3",
        "INSERT INTO gpus (gpu_uuid, known_by_host, gpu_model) VALUES (?1, ?2, ?3)",
        SQL_VALUES(SQL_TEXT(or_empty(source->gpu_uuid)),
                   SQL_TEXT(source->gpu_uuid ? "" : or_empty(source->host)),
                   SQL_TEXT(source->gpu_model)));
    return ids;
}

static void write_dimensions(char json[DIMENSIONS_JSON_BYTES], const int64_t dimensions[3])
{
    if (dimensions[0] == NOT_MEASURED)
        snprintf(json, DIMENSIONS_JSON_BYTES, "null");
    else
        snprintf(json, DIMENSIONS_JSON_BYTES, "[%" PRId64 ",%" PRId64 ",%" PRId64 "]",
                 dimensions[0], dimensions[1], dimensions[2]);
}

static int64_t find_or_add_shape(struct database *writer, const struct batch_kernel *kernel)
{
    char grid[DIMENSIONS_JSON_BYTES], block[DIMENSIONS_JSON_BYTES];
    write_dimensions(grid, kernel->grid);
    write_dimensions(block, kernel->block);
    return find_or_add(
        writer, "SELECT id FROM shapes WHERE grid = ?1 AND block = ?2 AND shared_bytes = ?3",
        "INSERT INTO shapes (grid, block, shared_bytes) VALUES (?1, ?2, ?3)",
        SQL_VALUES(SQL_TEXT(grid), SQL_TEXT(block), SQL_INTEGER(kernel->shared_bytes)));
}

static int64_t find_or_add_name(struct database *writer, const char *key, const char *symbol)
{
    struct sql_value values[] = {SQL_INTEGER(hash_text(HASH_START, key)), SQL_TEXT(key), {0}, {0}};
    int64_t id =
        database_integer(writer, "SELECT id FROM names WHERE hash = ?1 AND key = ?2", values);
    if (id != 0)
        return id;
    char *name = kernel_name_demangle(symbol);
    if (!name)
        database_fail(writer, "out of memory");
    values[2] = SQL_TEXT(name);
    database_change(writer, "INSERT INTO names (hash, key, name) VALUES (?1, ?2, ?3)", values);
    free(name);
    return database_last_id(writer);
}

/* A hash of texts gives a kernel the same id in every database. */
static struct kernel_ref find_or_add_kernel(struct database *writer, const struct batch *batch,
                                            const struct catalog_source *source, const char *key,
                                            const char *symbol)
{
    uint64_t hash = hash_text(hash_text(HASH_START, batch->run.workload), batch->source.gpu_model);
    struct kernel_ref kernel = {.name_id = find_or_add_name(writer, key, symbol)};
    for (hash = hash_mix(hash_text(hash, key));; hash++) {
        kernel.id = (int64_t)(hash & INT64_MAX);
        if (kernel.id == 0) /* stands for no kernel */
            continue;
        const struct sql_value *values =
            SQL_VALUES(SQL_INTEGER(kernel.id), SQL_INTEGER(source->workload_id),
                       SQL_INTEGER(source->model_id), SQL_INTEGER(kernel.name_id));
        sqlite3_stmt *row =
            database_row(writer,
                         "SELECT workload_id = ?2 AND model_id = ?3 AND name_id = ?4,"
                         " number FROM kernel_keys WHERE id = ?1",
                         values);
        if (row && !sqlite3_column_int(row, 0))
            continue;
        if (row) {
            kernel.number = sqlite3_column_int64(row, 1);
            sqlite3_reset(row);
            return kernel;
        }
        kernel.number =
            database_integer(writer, "SELECT kernel_count FROM workloads WHERE id = ?2", values);
        database_change(writer,
                        "INSERT INTO kernel_keys"
                        " SELECT ?1, ?2, ?3, ?4, kernel_count FROM workloads WHERE id = ?2",
                        values);
        database_change(
            writer, "UPDATE workloads SET kernel_count = kernel_count + 1 WHERE id = ?2", values);
        return kernel;
    }
}

struct catalog_entry catalog_add_entry(struct database *writer, const struct batch *batch,
                                       const struct catalog_source *source,
                                       const struct batch_kernel *kernel)
{
    struct catalog_entry entry = {.shape_id = find_or_add_shape(writer, kernel)};
    char *key = kernel_name_key(kernel->symbol);
    if (!key) {
        database_fail(writer, "out of memory");
        return entry;
    }
    entry.kernel = find_or_add_kernel(writer, batch, source, key, kernel->symbol);
    free(key);
    int64_t symbol_id = find_or_add(
        writer, "SELECT id FROM symbols WHERE hash = ?1 AND symbol = ?2",
        "INSERT INTO symbols (hash, symbol) VALUES (?1, ?2)",
        SQL_VALUES(SQL_INTEGER(hash_text(HASH_START, kernel->symbol)), SQL_TEXT(kernel->symbol)));
    database_change(writer,
                    "INSERT OR IGNORE INTO kernel_symbols (kernel_id, symbol_id) VALUES (?1, ?2)",
                    SQL_VALUES(SQL_INTEGER(entry.kernel.id), SQL_INTEGER(symbol_id)));
    return entry;
}
