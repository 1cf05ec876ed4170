#include "catalog_sweep.h"

#include <stdlib.h>

#include "kernel_lines.h"

#define ROWS_AT_ONCE "2000"

/* ?1 and ?2 bound the ids that one step looks at. */
#define TABLE(name, unused)                                                                        \
    {                                                                                              \
        "SELECT max(id) FROM (SELECT id FROM " name " WHERE id > ?1 ORDER BY id"                   \
        " LIMIT " ROWS_AT_ONCE ") AS next",                                                        \
            "SELECT id FROM " name " WHERE id > ?1 AND id <= ?2 AND " unused,                      \
            "DELETE FROM " name " WHERE id = ?1"                                                   \
    }
#define LACKS(rows) "NOT EXISTS (SELECT 1 FROM " rows ")"

/* Each comes before those that its rows keep alive. */
#define KERNELS_IN_USE                                                                             \
    " EXCEPT SELECT kernel_id FROM regressions EXCEPT SELECT kernel_id FROM rules"                 \
    " EXCEPT SELECT kernel_id FROM changes"

static const struct {
    const char *last_id, *unused, *delete;
} tables[] = {
    TABLE("kernel_keys", LACKS("kernel_runs WHERE kernel_id = kernel_keys.id") KERNELS_IN_USE),
    TABLE("symbols", LACKS("kernel_symbols WHERE symbol_id = symbols.id")),
    TABLE("names", LACKS("kernel_keys WHERE name_id = names.id")),
    /* clang-format off */
    TABLE("workloads", LACKS("runs WHERE workload = workloads.workload")
          " EXCEPT SELECT workload_id FROM kernel_keys"),
    TABLE("gpus", LACKS("gpu_hours WHERE gpu_id = gpus.id") " EXCEPT SELECT gpu_id FROM arrivals"),
    TABLE("hosts", "heartbeat_ns < ?3 AND " LACKS("gpu_hours WHERE host_id = hosts.id")
          " AND " LACKS("gpus WHERE host_id = hosts.id") " EXCEPT SELECT host_id FROM unfolded"),
    /* clang-format on */
};

/* Until a batch is folded, only its packed lines say that its kernels are in use. */
static void spare_waiting_kernels(struct database *writer, struct map *unused)
{
    struct kernel_lines lines = {0};
    for (int64_t id = 0, last_id = -1; id != last_id && unused->count > 0;) {
        struct rows *rows =
            database_query(writer,
                           "SELECT id, (SELECT breakdown FROM arrivals WHERE id = unfolded.id)"
                           " FROM unfolded WHERE id > ?1 ORDER BY id LIMIT " ROWS_AT_ONCE,
                           VALUES(last_id = id));
        for (; rows_next(rows); lines.count = 0) {
            id = column_integer(rows, 0);
            kernel_lines_unpack(&lines, column_bytes(rows, 1));
            for (size_t i = 0; i < lines.count; i++) {
                void *entry = map_find(unused, MAP_BYTES(lines.items[i].kernel.id));
                if (entry)
                    map_remove(unused, entry);
            }
        }
    }
    database_require_memory(writer, !lines.lacks_memory);
    free(lines.items);
}

void catalog_sweep_step(struct store *store, struct database *writer, struct catalog_sweep *sweep,
                        int64_t before_ns)
{
    bool is_of_kernels = sweep->table == 0;
    int64_t last_id =
        database_integer(writer, tables[sweep->table].last_id, VALUES(sweep->last_id));
    struct map unused = {0};
    int64_t *entry;
    struct rows *rows = database_query(writer, tables[sweep->table].unused,
                                       VALUES(sweep->last_id, last_id, before_ns));
    while (rows_next(rows)) {
        int64_t id = column_integer(rows, 0);
        entry = map_add(&unused, MAP_BYTES(id), sizeof id, NULL);
        if (database_require_memory(writer, entry))
            *entry = id;
    }
    if (is_of_kernels)
        spare_waiting_kernels(writer, &unused);
    MAP_FOR_EACH (entry, &unused) {
        database_send(writer, tables[sweep->table].delete, VALUES(*entry));
        if (is_of_kernels)
            database_send(writer, "DELETE FROM kernel_symbols WHERE kernel_id = ?1",
                          VALUES(*entry));
    }
    if (unused.count > 0)
        store_end_catalog_epoch(store, writer);
    map_free(&unused);
    sweep->last_id = last_id;
    sweep->table += last_id == 0;
    sweep->is_over = sweep->table == COUNT_OF(tables);
}
