/* Moves the packed figures of a database of release 0.1.0 into numeric columns. */
#ifndef BANKWATCH_UPGRADE_H
#define BANKWATCH_UPGRADE_H

#include "store.h"

/* Is told how far it has come, up to 100. Returns false to stop it. */
typedef bool upgrade_progress(int percent);

/* Does nothing if there is nothing to convert. Call it before anything else uses the store. */
bool upgrade_rollups(struct store *store, upgrade_progress *report, struct failure *failure);

#endif
