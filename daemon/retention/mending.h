/* Makes a salvaged database agree with itself again. */
#ifndef BANKWATCH_MENDING_H
#define BANKWATCH_MENDING_H

#include "store.h"

/* `lossy` has the names of the tables that lost rows, each between spaces. */
enum store_status mending_mend(struct store *store, const char *lossy, struct failure *failure);

#endif
