/* The time by which data expires. It follows the machine's clock at no more than twice the speed of
 * real time, and never goes back. So a clock that jumps ahead expires nothing that was not nearly
 * due, and time for which no daemon ran is made up for gradually. */
#ifndef BANKWATCH_STEADY_CLOCK_H
#define BANKWATCH_STEADY_CLOCK_H

#include "database.h"

/* Moves the database's steady time on, by `elapsed_ns` of real time, and returns it. */
int64_t steady_clock_advance(struct database *writer, int64_t clock_ns, int64_t elapsed_ns);

/* By how much the machine's clock is ahead of it; negative if it is behind. */
int64_t steady_clock_lag_ns(struct database *database, int64_t clock_ns);

#endif
