#include "backoff.h"

int64_t backoff_wait_ns(unsigned failures, int64_t requested_ns, uint64_t random)
{
    int64_t ceiling_ns = BACKOFF_FIRST_NS;
    for (; failures > 1 && ceiling_ns < BACKOFF_MAX_NS; failures--)
        ceiling_ns *= 2;
    if (ceiling_ns > BACKOFF_MAX_NS)
        ceiling_ns = BACKOFF_MAX_NS;
    if (requested_ns > BACKOFF_MAX_REQUESTED_NS)
        requested_ns = BACKOFF_MAX_REQUESTED_NS;
    return requested_ns + ceiling_ns - (int64_t)(random % (uint64_t)(ceiling_ns / 2));
}
