/* The detector's saved states, from which a series is replayed. */
#ifndef BANKWATCH_CHECKPOINTS_H
#define BANKWATCH_CHECKPOINTS_H

#include "database.h"
#include "detector.h"

/* A row of the table, less its state. */
struct checkpoint {
    int64_t series_id, time_ns, rules_hash, since_lasting;
    int64_t expires_ns; /* or 0 */
};

/* Fills an empty detector from the latest usable one up to `checkpoint->time_ns`, and sets that and
 * `since_lasting`: both to 0 if there is none. The one at `floor_ns` is usable under any rules. */
void checkpoints_load(struct database *writer, struct checkpoint *checkpoint, int64_t floor_ns,
                      struct detector *detector);

void checkpoints_save(struct database *writer, const struct checkpoint *checkpoint,
                      const struct detector *detector);

#endif
