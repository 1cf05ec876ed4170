/* Finds lost updates: several threads load one cell and then store to it, with no barrier between.
 *
 * Threads that only store to one cell are setting a flag, and so are those that test a cell and
 * then, not every time, store one constant to it. */
#ifndef BANKWATCH_RACES_H
#define BANKWATCH_RACES_H

#include "address_sample.h"

/* Fills `races`, one for each source line, with places that stay the sample's. False without
 * memory. */
bool races_find(const struct address_sample *sample, struct batch_race races[BATCH_MAX_RACES],
                size_t *count);

#endif
