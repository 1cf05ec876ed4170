#include "rollups.h"

#include <math.h>
#include <stdlib.h>

#include "coverage.h"

#define LINES_AT_ONCE 1024
#define LISTS_PER_RANGE (INT64_C(1) << 40)

#define KEY_COLUMNS "subject, level, owner, hour, model_id, method, host_id, driver_id"
#define KEY_VALUES(key)                                                                            \
    (key).subject, (key).level, (key).owner, (key).hour, (key).model_id, (key).method,             \
        (key).host_id, (key).driver_id
#define HAS_PERIOD " WHERE subject = ?1 AND level = ?2 AND owner = ?3 AND hour = ?4"
#define HAS_KEY HAS_PERIOD " AND model_id = ?5 AND method = ?6 AND host_id = ?7 AND driver_id = ?8"

struct total column_total(struct rows *row, int column)
{
    return (struct total){column_count(row, column), column_figures(row, column + 1)};
}

struct rollup_key rollup_key_at(struct rollup_key key, enum rollup_level level)
{
    key.level = level;
    if (level >= LEVEL_DAY)
        key.hour = level == LEVEL_DAY ? key.hour / HOURS_PER_DAY * HOURS_PER_DAY : 0;
    if (key.subject != OF_RUN || level >= LEVEL_DAY)
        key.host_id = 0;
    if (key.subject != OF_RUN)
        key.driver_id = 0;
    return key;
}

struct rollup rollups_read(struct rows *row)
{
    return (struct rollup){
        .key = {column_integer(row, 0), column_integer(row, 1), column_integer(row, 2),
                column_integer(row, 3), column_integer(row, 4), column_integer(row, 5),
                column_integer(row, 6), column_integer(row, 7)},
        .kernel_list = column_integer(row, 8),
        .total = column_total(row, 9),
    };
}

static double add_losses(double left, double right)
{
    return isnan(left) ? right : isnan(right) ? left : left + right;
}

/* Returns what the list's top_gain will be once the lines are added, and notes the kernels that may
 * be new to it. Where the list is far longer than the lines, it reads only a part, and the result
 * is then higher than it need be. */
static double look_ahead(struct database *writer, int64_t list, double top_gain,
                         const struct kernel_lines *lines, struct kernel_note note)
{
    const struct kernel_line *line = lines->items, *end = line + lines->count;
    size_t rows_left = 4 * lines->count + 256;
    double top_before = top_gain;
    struct rows *row = database_row(writer,
                                    "SELECT name_id, lost_seconds - coalesce(hidden_seconds, 0)"
                                    " FROM rollup_kernels"
                                    " WHERE kernel_list = ?1 AND name_id >= ?2 ORDER BY name_id"
                                    " LIMIT ?3",
                                    VALUES(list, line->kernel.name_id, rows_left + 1));
    while (line < end) {
        struct kernel_ref kernel = line->kernel;
        double lost = NAN;
        bool is_known = false;
        for (; row && rows_left > 0 && column_integer(row, 0) <= kernel.name_id; rows_left--) {
            if (column_integer(row, 0) == kernel.name_id) {
                is_known = true;
                lost = add_losses(lost, column_real(row, 1));
            }
            row = rows_next(row) ? row : NULL;
        }
        if (rows_left == 0)
            lost = top_before;
        for (; line < end && line->kernel.name_id == kernel.name_id; line++)
            lost = add_losses(lost, units_likely_gain(&line->total.figures));
        top_gain = fmax(top_gain, lost);
        if (!is_known && note.call)
            note.call(note.context, kernel.id);
    }
    rows_end(row);
    return top_gain;
}

/* Each subject and level has its own range of numbers, so the lists that a query reads, or that a
 * round of folding writes, lie side by side. */
static int64_t new_list(struct database *writer, struct rollup_key key)
{
    int64_t range = key.level * (OF_WORKLOAD + 1) + key.subject;
    return database_integer(writer,
                            "SELECT greatest(max(kernel_list), ?1) + 1 FROM rollup_kernels"
                            " WHERE kernel_list < ?2",
                            VALUES(range * LISTS_PER_RANGE, (range + 1) * LISTS_PER_RANGE));
}

void rollups_add(struct database *writer, struct rollup_key key, const struct total *total,
                 const struct kernel_lines *lines, struct kernel_note note)
{
    int64_t list = 0;
    double top_gain = NAN;
    key = rollup_key_at(key, key.level);
    if (key.subject <= OF_WORKLOAD && lines->count > 0) {
        struct rows *row = database_row(writer, "SELECT kernel_list, top_gain FROM rollups" HAS_KEY,
                                        VALUES(KEY_VALUES(key)));
        list = row ? column_integer(row, 0) : 0;
        top_gain = row ? column_real(row, 1) : NAN;
        rows_end(row);
        if (list == 0)
            list = new_list(writer, key);
        top_gain = look_ahead(writer, list, top_gain, lines, note);
    }
    for (size_t i = 0; list != 0 && i < lines->count; i++) {
        struct kernel_line line = lines->items[i];
        /* Only a run keeps a kernel's shapes apart. */
        while (key.subject != OF_RUN && i + 1 < lines->count &&
               lines->items[i + 1].kernel.name_id == line.kernel.name_id)
            total_add(&line.total, &lines->items[++i].total);
        database_send_row(
            writer,
            "INSERT INTO rollup_kernels AS k (kernel_list, name_id, shape_id, last_ns, {@})"
            " VALUES (?1, ?2, ?3, ?4, {#}) ON CONFLICT (kernel_list, name_id, shape_id)"
            " DO UPDATE SET last_ns = greatest(k.last_ns, excluded.last_ns),"
            " {@ = add_figure(k.@, excluded.@)}",
            VALUES(list, line.kernel.name_id, key.subject == OF_RUN ? line.shape_id : NO_SHAPE,
                   line.total.last_ns, &line.total.figures));
    }
    database_send(
        writer,
        "INSERT INTO rollups AS r (" KEY_COLUMNS ", kernel_list, top_gain, last_ns, {@})"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, {#})"
        " ON CONFLICT (" KEY_COLUMNS ") DO UPDATE"
        " SET kernel_list = greatest(r.kernel_list, ?9), top_gain = greatest(r.top_gain, ?10),"
        " last_ns = greatest(r.last_ns, ?11), {@ = add_figure(r.@, excluded.@)}",
        VALUES(KEY_VALUES(key), list, top_gain, total->last_ns, &total->figures));
}

/* Replaces the lines by the list's next few after them. Returns whether more follow. */
static bool read_lines(struct database *writer, int64_t list, struct kernel_lines *lines)
{
    const struct kernel_line *last = lines->count > 0 ? &lines->items[lines->count - 1] : NULL;
    struct rows *rows = database_query(
        writer,
        "SELECT name_id, shape_id, last_ns, {@} FROM rollup_kernels WHERE kernel_list = ?1"
        " AND (name_id, shape_id) > (?2, ?3) ORDER BY name_id, shape_id LIMIT ?4",
        VALUES(list, last ? last->kernel.name_id : 0, last ? last->shape_id : 0,
               LINES_AT_ONCE + 1));
    bool has_more;
    for (lines->count = 0; (has_more = rows_next(rows)) && lines->count < LINES_AT_ONCE;)
        kernel_lines_add(lines, &(struct kernel_line){.kernel.name_id = column_integer(rows, 0),
                                                      .shape_id = column_integer(rows, 1),
                                                      .total = column_total(rows, 2)});
    rows_end(rows);
    return database_require_memory(writer, !lines->lacks_memory) && has_more;
}

void rollups_add_rollup(struct database *writer, struct rollup_key key, const struct rollup *part)
{
    struct kernel_lines lines = {0};
    struct total total = part->total;
    for (bool has_more = true; has_more; total.figures = figures_empty()) {
        has_more = key.subject <= OF_WORKLOAD && read_lines(writer, part->kernel_list, &lines);
        rollups_add(writer, key, &total, &lines, (struct kernel_note){0});
    }
    free(lines.items);
}

void rollups_add_settled(struct database *writer, struct rollup_key key, const struct total *total,
                         const struct kernel_lines *lines)
{
    for (enum rollup_level level = LEVEL_HOUR; level <= LEVEL_ALL; level++)
        rollups_add(writer, rollup_key_at(key, level), total, lines, (struct kernel_note){0});
}

/* Kernels move a few at a time, and the rollup's own figures with the last of them. A query reads
 * either the one or the other, and so counts each once meanwhile. */
static bool settle_first(struct database *writer, struct rows *row)
{
    if (!row)
        return false;
    struct rollup fresh = rollups_read(row);
    struct kernel_lines lines = {0};
    rows_end(row);
    bool has_more = read_lines(writer, fresh.kernel_list, &lines);
    if (has_more)
        fresh.total.figures = figures_empty();
    rollups_add_settled(writer, fresh.key, &fresh.total, &lines);
    if (lines.count > 0)
        database_send(writer,
                      "DELETE FROM rollup_kernels WHERE kernel_list = ?1"
                      " AND (name_id, shape_id) <= (?2, ?3)",
                      VALUES(fresh.kernel_list, lines.items[lines.count - 1].kernel.name_id,
                             lines.items[lines.count - 1].shape_id));
    if (!has_more)
        database_send(writer, "DELETE FROM rollups" HAS_KEY, VALUES(KEY_VALUES(fresh.key)));
    free(lines.items);
    return true;
}

bool rollups_settle_before(struct database *writer, int64_t hour)
{
    return settle_first(writer, database_row(writer,
                                             "SELECT " ROLLUP_COLUMNS " FROM rollups AS r"
                                             " WHERE level = 0 AND hour < ?1 ORDER BY hour LIMIT 1",
                                             VALUES(hour)));
}

bool rollups_settle_period(struct database *writer, struct rollup_key key)
{
    return settle_first(
        writer, database_row(writer, "SELECT " ROLLUP_COLUMNS " FROM rollups AS r" HAS_PERIOD,
                             VALUES(key.subject, LEVEL_FRESH, key.owner, key.hour)));
}

void rollups_delete_period(struct database *writer, struct rollup_key key)
{
    const struct sql_value *values = VALUES(key.subject, key.level, key.owner, key.hour);
    database_send(writer,
                  "DELETE FROM rollup_kernels"
                  " WHERE kernel_list IN (SELECT kernel_list FROM rollups" HAS_PERIOD ")",
                  values);
    database_send(writer, "DELETE FROM rollups" HAS_PERIOD, values);
}

#define GPU_HOUR_KEY "run_id, hour, gpu_id, method, host_id, rank, driver_id"

void gpu_hours_count_once(struct database *writer, struct rollup_key key, int64_t gpu_id,
                          int64_t rank, struct figures *figures)
{
    struct rows *row = database_row(
        writer, "SELECT {@} FROM gpu_hours WHERE (" GPU_HOUR_KEY ") = (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
        VALUES(key.owner, key.hour, gpu_id, key.method, key.host_id, rank, key.driver_id));
    if (!row)
        return;
    struct figures known = column_figures(row, 0);
    rows_end(row);
    coverage_count_once(figures, &known);
}

void gpu_hours_add(struct database *writer, struct rollup_key key, int64_t gpu_id, int64_t rank,
                   const struct total *total)
{
    database_send(
        writer,
        "INSERT INTO gpu_hours AS g (" GPU_HOUR_KEY ", model_id, last_ns, {@})"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, {#}) ON CONFLICT (" GPU_HOUR_KEY ")"
        " DO UPDATE SET last_ns = greatest(g.last_ns, ?9), {@ = add_figure(g.@, excluded.@)}",
        VALUES(key.owner, key.hour, gpu_id, key.method, key.host_id, rank, key.driver_id,
               key.model_id, total->last_ns, &total->figures));
}
