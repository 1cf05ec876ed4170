/* How far a long task has come. A terminal sees every step, and a log only the start and the end.
 */
#ifndef BANKWATCH_PROGRESS_H
#define BANKWATCH_PROGRESS_H

#include <stdbool.h>

/* For one task at a time. Returns whether it is to go on, which is unless `must_stop`. */
bool progress_report(const char *doing, const char *done, int percent, bool must_stop);

#endif
