/* Counts every launch over a stretch ahead of some windows, and sends the sums (stretch.h).
 *
 * The stretch shares its window's trace, if one follows. It is over before the counters are
 * touched, which would disturb it. */
#ifndef BANKWATCH_STRETCHING_H
#define BANKWATCH_STRETCHING_H

#include "capture.h"

/* Call it as a window opens. If a stretch is due, this begins the trace, waits the stretch out and
 * sets its times in `capture`. One that is due next time lengthens the capture's gap. False if
 * tracing could not begin; see the capture's problem. */
bool stretching_trace(struct capture *capture);

/* Call it once the window has closed. It watches the job's pace for a second before it sends. */
void stretching_send(struct capture *capture);

#endif
