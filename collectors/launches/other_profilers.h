/* Lets the job's own profiler win.
 *
 * CUPTI has room for one tool, and a profiler that finds it taken does not ask again. So the calls
 * with which a tool starts are redirected, to wait until Bankwatch has let go. */
#ifndef BANKWATCH_OTHER_PROFILERS_H
#define BANKWATCH_OTHER_PROFILERS_H

#include <stdbool.h>

/* `cupti` is libcupti's handle; functions that were looked up in it before are not redirected.
 * `make_way` runs on the profiler's thread, ahead of each such call. False if one may be missed. */
bool other_profilers_watch(void *cupti, void (*make_way)(void));

#endif
