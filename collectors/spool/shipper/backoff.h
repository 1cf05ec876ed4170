/* How long to stay away from a daemon that failed. The wait doubles with each failure and is
 * random, so that a cluster's shippers do not all come back at once. */
#ifndef BANKWATCH_BACKOFF_H
#define BANKWATCH_BACKOFF_H

#include <stdint.h>

#include "times.h"

#define BACKOFF_FIRST_NS SECOND_NS
#define BACKOFF_MAX_NS (30 * SECOND_NS)
#define BACKOFF_MAX_REQUESTED_NS (5 * MINUTE_NS)

/* The wait after `failures` (1 or more) in a row. It doubles with each failure, and `random` takes
 * up to half of it off. Any wait that the server requested is added. */
int64_t backoff_wait_ns(unsigned failures, int64_t requested_ns, uint64_t random);

#endif
