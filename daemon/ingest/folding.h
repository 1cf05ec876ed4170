/* The thread that folds arrivals, and how others wait for it. Only it adds to the rollups and the
 * evidence. In a daemon that does not lead, it folds nothing but the runs that are to be compared.
 */
#ifndef BANKWATCH_FOLDING_H
#define BANKWATCH_FOLDING_H

#include "arrivals.h"
#include "store.h"
#include "worker.h"

/* SQL for whether anything that was acknowledged has yet to reach the rollups or the evidence. */
#define FOLDING_HAS_WORK                                                                           \
    "SELECT EXISTS (SELECT 1 FROM unfolded) OR EXISTS (SELECT 1 FROM held_evidence)"

struct folding;

/* NULL on failure. `store` must outlive it. */
struct folding *folding_create(struct store *store, struct failure *failure);
bool folding_start(struct folding *folding, worker_log *log, struct failure *failure);

/* Takes NULL too. What is left is done after the next start. */
void folding_destroy(struct folding *folding);

/* Once an arrival is committed. */
void folding_note_arrival(struct folding *folding, enum urgency urgency);

/* Returns once the awaited arrivals so far are folded, or that has failed or taken some seconds. */
void folding_await(struct folding *folding);

/* Has the runs with this id, and their workloads' latest runs of the baseline, folded out of turn.
 * Returns once all that was acknowledged of them is in the rollups and the evidence. */
enum store_status folding_await_run(struct folding *folding, const char *id,
                                    struct failure *failure);

/* How many arrivals wait, and whether so many come that they are folded in rounds. */
int64_t folding_backlog(const struct folding *folding);
bool folding_is_busy(const struct folding *folding);

/* Where the thread is not started, these do its work: what is urgent, or all that is due. */
enum store_status folding_do_urgent(struct folding *folding, struct failure *failure);
enum store_status folding_do_all(struct folding *folding, int64_t now_ns, struct failure *failure);

#endif
