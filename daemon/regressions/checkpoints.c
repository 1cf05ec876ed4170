#include "checkpoints.h"

#include <stdlib.h>

#include "compression.h"
#include "detector_state.h"

static bool load_state(struct database *writer, struct unpacking state, struct detector *detector)
{
    size_t length;
    void *bytes = compression_undo(writer, state, &length);
    bool is_loaded = bytes && detector_load(detector, bytes, length);
    if (!is_loaded)
        detector_free(detector);
    free(bytes);
    return is_loaded;
}

void checkpoints_load(struct database *writer, struct checkpoint *checkpoint, int64_t floor_ns,
                      struct detector *detector)
{
    const struct sql_value *values =
        VALUES(checkpoint->series_id, checkpoint->time_ns, checkpoint->rules_hash, floor_ns,
               DETECTOR_VERSION, DETECTOR_STATE_FORMAT);
    checkpoint->time_ns = checkpoint->since_lasting = 0;
    for (struct rows *row;
         (row = database_row(
              writer,
              "SELECT id, time_ns, since_lasting,"
              " format = ?6 AND (time_ns = ?4 OR (version = ?5 AND rules_hash = ?3)), state"
              " FROM checkpoints WHERE series_id = ?1 AND time_ns <= ?2"
              " ORDER BY time_ns DESC LIMIT 1",
              values));) {
        if (column_integer(row, 3) && load_state(writer, column_bytes(row, 4), detector)) {
            checkpoint->time_ns = column_integer(row, 1);
            checkpoint->since_lasting = column_integer(row, 2);
            rows_end(row);
            return;
        }
        int64_t id = column_integer(row, 0);
        rows_end(row);
        database_change(writer, "DELETE FROM checkpoints WHERE id = ?1", VALUES(id));
    }
}

void checkpoints_save(struct database *writer, const struct checkpoint *checkpoint,
                      const struct detector *detector)
{
    struct buffer bytes = {0};
    detector_save(detector, &bytes);
    struct buffer state = compression_apply(&bytes);
    if (database_require_memory(writer, !state.failed))
        database_change(
            writer,
            "INSERT INTO checkpoints (series_id, time_ns, version, rules_hash, since_lasting,"
            " expires_ns, state, format) VALUES (?1, ?2, ?3, ?4, ?5, nullif(?6, 0), ?7, ?8)"
            " ON CONFLICT (series_id, time_ns) DO UPDATE"
            " SET (version, rules_hash, since_lasting, expires_ns, state, format)"
            " = (?3, ?4, ?5, nullif(?6, 0), ?7, ?8)",
            VALUES(checkpoint->series_id, checkpoint->time_ns, DETECTOR_VERSION,
                   checkpoint->rules_hash, checkpoint->since_lasting, checkpoint->expires_ns,
                   unpacking_of(&state), DETECTOR_STATE_FORMAT));
    buffer_free(&bytes);
    free(state.data);
}
