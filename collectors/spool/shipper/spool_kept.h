/* Batches that were delivered, kept for a while in case the daemon's database loses them.
 *
 * They lie in a folder of the spool that only the shipper can enter, named by the time of their
 * delivery. A file keeps its owner there, so one that is moved back is sent as it was before. */
#ifndef BANKWATCH_SPOOL_KEPT_H
#define BANKWATCH_SPOOL_KEPT_H

#include "spool_files.h"

#define SPOOL_KEPT_FOLDER ".delivered"

/* Moves a listed batch there. Returns 0 or an errno value. */
int spool_keep(const struct spool_listing *listing, size_t index, int64_t now_ns);

/* Moves those delivered from `since_ns` to before `until_ns` back into the spool. */
bool spool_send_again(const char *directory, int64_t since_ns, int64_t until_ns, size_t *count,
                      struct failure *failure);

/* Removes those delivered before `before_ns`, and further old ones where the room is needed: with
 * their owner's other files they stay within the cap, and they fill at most a quarter of the disk's
 * room. */
void spool_trim_kept(const char *directory, int64_t before_ns);

#endif
