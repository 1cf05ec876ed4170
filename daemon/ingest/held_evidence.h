/* Evidence on its way to detection, whose table has a row for each kernel and shape. A busy daemon
 * first adds a run's batches up in one blob, and so writes those rows once for many batches. */
#ifndef BANKWATCH_HELD_EVIDENCE_H
#define BANKWATCH_HELD_EVIDENCE_H

#include "database.h"
#include "evidence.h"

/* Appends one item. Packed evidence is any number of these. */
void held_evidence_pack(struct buffer *bytes, const struct evidence *item);

/* Both add to the pile. The first is false if the bytes are damaged. */
bool held_evidence_unpack(struct database *writer, struct evidence_list *pile,
                          struct unpacking bytes);
void held_evidence_append(struct database *writer, struct evidence_list *pile,
                          const struct evidence_list *more);

/* Holds the pile's evidence until `due_ns`, or with 0 hands it over at once. Empties the pile.
 * False if what was held before is damaged, and has been set aside. */
bool held_evidence_add(struct database *writer, int64_t run_id, int64_t hour,
                       struct evidence_list *pile, int64_t due_ns);

/* Hands over one hour of the run that has been due the longest. False if none is due. */
bool held_evidence_release_due(struct database *writer, int64_t now_ns, int64_t *damaged_count);

/* Hands over the rows that meet a condition, as for arrivals_list. Returns how many were damaged.
 */
int64_t held_evidence_release(struct database *writer, const char *condition, const char *text);

#endif
