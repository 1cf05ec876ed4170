/* Counts the steps of SQLite's virtual machine: the daemon's work, whatever else the machine does.
 */
#ifndef BANKWATCH_TESTS_STEPS_H
#define BANKWATCH_TESTS_STEPS_H

#include <stdint.h>

/* Of the connections that are opened from now on. */
void steps_begin_counting(void);

/* Those since the last call. */
int64_t steps_take(void);

#endif
