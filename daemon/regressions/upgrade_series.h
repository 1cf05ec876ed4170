/* Brings the regressions of release 0.1.0, which followed each kernel by its name and every run by
 * its time, into today's series. The runs are then judged again, and the regressions keep their
 * ids.
 */
#ifndef BANKWATCH_UPGRADE_SERIES_H
#define BANKWATCH_UPGRADE_SERIES_H

#include "upgrade.h"

/* Does nothing unless an upgrade is under way. It must come before upgrade_rollups. */
bool upgrade_series(struct store *store, upgrade_progress *report, struct failure *failure);

#endif
