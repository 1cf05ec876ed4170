#include "flush_limit.h"

/* Some 90,000 launches a second. A flush has been seen to fall behind at 450,000. */
#define READING_NS_A_BYTE 50
#define FLOODED_BEHIND_NS (10 * MILLISECOND_NS)

/* A flush is cut once it has taken both the buffers and the time: a call can also be slow because
 * the machine is busy. */
#define MOST_BUFFERS 16
#define LONGEST_NS (40 * MILLISECOND_NS)

bool flush_limit_allows_buffer(struct flush_limit *limit, size_t bytes, int64_t now_ns)
{
    int64_t latest_ns = now_ns + FLOODED_BEHIND_NS + FLUSH_LIMIT_EBB_NS;
    int64_t read_ns =
        (limit->read_ns > now_ns ? limit->read_ns : now_ns) + (int64_t)bytes * READING_NS_A_BYTE;
    limit->read_ns = read_ns < latest_ns ? read_ns : latest_ns;
    if (limit->began_ns && ++limit->buffers > MOST_BUFFERS && now_ns - limit->began_ns > LONGEST_NS)
        limit->is_cut = true;
    return !limit->is_cut;
}

bool flush_limit_is_flooded(const struct flush_limit *limit, int64_t now_ns)
{
    return limit->read_ns - now_ns > FLOODED_BEHIND_NS;
}

void flush_limit_set_flush(struct flush_limit *limit, int64_t began_ns)
{
    limit->began_ns = began_ns;
    limit->buffers = 0;
}
