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
    struct catalog_source ids;
    ids.workload_id = database_find_or_add(writer, "SELECT id FROM workloads WHERE workload = ?1",
                                           "INSERT INTO workloads (workload) VALUES (?1)",
                                           VALUES(batch->run.workload));
    ids.model_id = database_find_or_add(writer, "SELECT id FROM gpu_models WHERE gpu_model = ?1",
                                        "INSERT INTO gpu_models (gpu_model) VALUES (?1)",
                                        VALUES(source->gpu_model));
    ids.host_id = database_find_or_add(writer, "SELECT id FROM hosts WHERE host = ?1",
                                       "INSERT INTO hosts (host) VALUES (?1)",
                                       VALUES(or_empty(source->host)));
    ids.gpu_id = database_find_or_add(
        writer, "SELECT id FROM gpus WHERE gpu_uuid = ?1 AND known_by_host = ?2 AND gpu_model = ?3",
        "INSERT INTO gpus (gpu_uuid, known_by_host, gpu_model) VALUES (?1, ?2, ?3)",
        VALUES(or_empty(source->gpu_uuid), source->gpu_uuid ? "" : or_empty(source->host),
               source->gpu_model));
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

struct kernel_ref catalog_add_kernel(struct database *writer, const struct batch *batch,
                                     const struct catalog_source *source,
                                     const struct catalog_name *name)
{
    uint64_t hash = hash_text(hash_text(HASH_START, batch->run.workload), batch->source.gpu_model);
    struct kernel_ref kernel = {.name_id = find_or_add_name(writer, name)};
    for (hash = hash_mix(hash_text(hash, name->key));; hash++) {
        kernel.id = (int64_t)(hash & INT64_MAX);
        if (kernel.id == 0) /* stands for no kernel */
            continue;
        const struct sql_value *values =
            VALUES(kernel.id, source->workload_id, source->model_id, kernel.name_id);
        struct rows *row =
            database_row(writer,
                         "SELECT workload_id = ?2 AND model_id = ?3 AND name_id = ?4,"
                         " number FROM kernel_keys WHERE id = ?1",
                         values);
        if (row && !column_integer(row, 0))
            continue;
        if (row) {
            kernel.number = column_integer(row, 1);
            rows_end(row);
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
                                       const struct batch_kernel *kernel,
                                       const struct catalog_name *name)
{
    struct catalog_entry entry = {catalog_add_kernel(writer, batch, source, name), 0};
    entry.shape_id = find_or_add_shape(writer, kernel);
    int64_t symbol_id = database_find_or_add(
        writer, "SELECT id FROM symbols WHERE hash = ?1 AND symbol = ?2",
        "INSERT INTO symbols (hash, symbol) VALUES (?1, ?2)",
        VALUES((int64_t)hash_text(HASH_START, kernel->symbol), kernel->symbol));
    database_change(writer,
                    "INSERT INTO kernel_symbols (kernel_id, symbol_id) VALUES (?1, ?2)"
                    " ON CONFLICT DO NOTHING",
                    VALUES(entry.kernel.id, symbol_id));
    return entry;
}
