/* The ids of the batches taken. A writer numbers its batches, so a run of numbers is kept as one
 * range: the table grows with processes, not with batches. */
#ifndef BANKWATCH_BATCH_IDS_H
#define BANKWATCH_BATCH_IDS_H

#include "database.h"
#include "scope.h"

/* Where an id would go. */
struct batch_id_place {
    char stem[TEAM_NAME_BYTES + BATCH_MAX_ID_BYTES + 1];
    int64_t number; /* -1 if the id does not end in one */
    bool is_known;
    int64_t previous_first, previous_run_id; /* of a range that ends just before it; else 0 */
    int64_t next_last, next_run_id;          /* likewise, of one that begins just after it */
};

/* `team` is that of the sender's token, or NULL. Such a sender has ids of its own, so that it can
 * neither find out nor use up those of others. */
struct batch_id_place batch_ids_find(struct database *database, const char *id, const char *team);

/* For a place that was just found, and is not known. */
void batch_ids_add(struct database *writer, const struct batch_id_place *place, int64_t run_id);

#endif
