/* Removes from a spool what its writers left behind, and what they put there past their cap.
 *
 * The cap is enforced only in a folder that is shared between users, and names that are
 * not the spool's own are touched only if it is dedicated: --spool may name any folder. */
#ifndef BANKWATCH_SPOOL_SWEEP_H
#define BANKWATCH_SPOOL_SWEEP_H

#include "spool_owners.h"
#include "times.h"

#define SPOOL_STALE_NS HOUR_NS

struct spool_sweep {
    const char *directory;
    const struct spool_owners *owners;
    bool is_dedicated;
    bool may_drop_batches; /* they cannot be delivered for now */
    int64_t now_ns;
    void (*on_note)(const char *note); /* is told of each user who lost files; may be NULL */
};

/* Skips whatever it cannot remove. Two sweeps at once remove no more than one would. */
void spool_sweep(const struct spool_sweep *sweep);

#endif
