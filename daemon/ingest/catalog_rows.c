#include "catalog_rows.h"

#include <inttypes.h>
#include <stdio.h>

#include "hash.h"

#define DIMENSIONS_JSON_BYTES 72

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

struct catalog_source catalog_add_source(struct database *writer, const struct batch *batch)
{
    const struct batch_source *source = &batch->source;
    const char *known_by_host = source->gpu_uuid ? "" : or_empty(source->host);
    const struct sql_value *texts =
        VALUES(batch->run.workload, source->gpu_model, or_empty(source->host),
               or_empty(source->gpu_uuid), known_by_host);
    struct rows *row = database_row(
        writer,
        "SELECT (SELECT id FROM workloads WHERE workload = ?1),"
        " (SELECT id FROM gpu_models WHERE gpu_model = ?2), (SELECT id FROM hosts WHERE host = ?3),"
        " (SELECT id FROM gpus WHERE gpu_uuid = ?4 AND known_by_host = ?5 AND gpu_model = ?2)",
        texts);
    static const char *const inserts[] = {
        "INSERT INTO workloads (workload) VALUES (?1)",
        "INSERT INTO gpu_models (gpu_model) VALUES (?2)", "INSERT INTO hosts (host) VALUES (?3)",
        "INSERT INTO gpus (gpu_uuid, known_by_host, gpu_model) VALUES (?4, ?5, ?2)"};
    int64_t ids[COUNT_OF(inserts)] = {0};
    for (int i = 0; row && i < (int)COUNT_OF(inserts); i++)
        if ((ids[i] = column_integer(row, i)) == 0)
            ids[i] = database_insert(writer, inserts[i], texts);
    rows_end(row);
    return (struct catalog_source){ids[0], ids[1], ids[2], ids[3]};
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
    return database_find_or_add(
        writer, "SELECT id FROM shapes WHERE grid = ?1 AND block = ?2 AND shared_bytes = ?3",
        "INSERT INTO shapes (grid, block, shared_bytes) VALUES (?1, ?2, ?3)",
        VALUES(grid, block, kernel->shared_bytes));
}

int64_t catalog_find_name(struct database *database, const char *key)
{
    return database_integer(database, "SELECT id FROM names WHERE hash = ?1 AND key = ?2",
                            VALUES((int64_t)hash_text(HASH_START, key), key));
}

static int64_t find_or_add_name(struct database *writer, const struct catalog_name *name)
{
    int64_t id = catalog_find_name(writer, name->key);
    return id != 0 ? id
                   : database_insert(
                         writer, "INSERT INTO names (hash, key, name) VALUES (?1, ?2, ?3)",
                         VALUES((int64_t)hash_text(HASH_START, name->key), name->key, name->name));
}

struct catalog_symbol catalog_add_symbol(struct database *writer, const struct batch_kernel *kernel,
                                         const struct catalog_name *name)
{
    struct catalog_symbol ids = {.name_id = find_or_add_name(writer, name)};
    ids.shape_id = find_or_add_shape(writer, kernel);
    ids.symbol_id = database_find_or_add(
        writer, "SELECT id FROM symbols WHERE hash = ?1 AND symbol = ?2",
        "INSERT INTO symbols (hash, symbol) VALUES (?1, ?2)",
        VALUES((int64_t)hash_text(HASH_START, kernel->symbol), kernel->symbol));
    return ids;
}

/* 0 stands for no kernel. */
static int64_t usable_id(uint64_t hash)
{
    return hash & INT64_MAX ? (int64_t)(hash & INT64_MAX) : 1;
}

int64_t catalog_kernel_id(const char *workload, const char *gpu_model, const char *key)
{
    return usable_id(
        hash_mix(hash_text(hash_text(hash_text(HASH_START, workload), gpu_model), key)));
}

/* Sets the numbers of those that are known. Returns false if another kernel has one's id, which
 * then moves on to the next. */
static bool find_kernels(struct database *writer, const struct catalog_source *source,
                         struct wanted_kernel *kernels, size_t count)
{
    int64_t ids[STATEMENT_IDS];
    bool has_all_ids = true;
    for (size_t i = 0; i < count; i++) {
        for (const struct wanted_kernel *before = kernels; before < &kernels[i]; before++) {
            if (before->id == kernels[i].id && before->name_id != kernels[i].name_id) {
                kernels[i].id = usable_id((uint64_t)kernels[i].id + 1);
                has_all_ids = false;
            }
        }
        ids[i] = kernels[i].id;
        kernels[i].number = -1;
    }
    struct statement sql = {0};
    statement_add(&sql, "SELECT id, workload_id = ? AND model_id = ?, name_id, number FROM ",
                  VALUES(source->workload_id, source->model_id));
    statement_add_ids(&sql, ids, count);
    statement_add(&sql, " AS wanted CROSS JOIN kernel_keys WHERE id = column1", NULL);
    for (struct rows *rows = statement_run(writer, &sql); rows_next(rows);) {
        int64_t id = column_integer(rows, 0);
        for (struct wanted_kernel *kernel = kernels; kernel < kernels + count; kernel++) {
            if (kernel->id != id)
                continue;
            kernel->number = column_integer(rows, 3);
            if (!column_integer(rows, 1) || column_integer(rows, 2) != kernel->name_id) {
                kernel->id = usable_id((uint64_t)id + 1);
                has_all_ids = false;
            }
        }
    }
    return has_all_ids;
}

void catalog_add_kernels(struct database *writer, const struct catalog_source *source,
                         struct wanted_kernel *kernels, size_t count)
{
    int64_t next_number = -1;
    while (!find_kernels(writer, source, kernels, count))
        continue;
    for (struct wanted_kernel *kernel = kernels; kernel < kernels + count; kernel++) {
        if (kernel->number >= 0)
            continue;
        if (next_number < 0)
            next_number =
                database_integer(writer, "SELECT kernel_count FROM workloads WHERE id = ?1",
                                 VALUES(source->workload_id));
        database_send_row(writer, "INSERT INTO kernel_keys VALUES (?1, ?2, ?3, ?4, ?5)",
                          VALUES(kernel->id, source->workload_id, source->model_id, kernel->name_id,
                                 next_number));
        for (struct wanted_kernel *same = kernel; same < kernels + count; same++)
            same->number = same->id == kernel->id ? next_number : same->number;
        next_number++;
    }
    if (next_number >= 0)
        database_send(writer, "UPDATE workloads SET kernel_count = ?2 WHERE id = ?1",
                      VALUES(source->workload_id, next_number));
}

void catalog_add_kernel_symbol(struct database *writer, int64_t kernel_id, int64_t symbol_id)
{
    database_send_row(writer,
                      "INSERT INTO kernel_symbols (kernel_id, symbol_id) VALUES (?1, ?2)"
                      " ON CONFLICT DO NOTHING",
                      VALUES(kernel_id, symbol_id));
}
