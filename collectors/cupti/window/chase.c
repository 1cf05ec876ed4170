#include "chase.h"

/* Some 90,000 launches a second. A flush has been seen to fall behind at 450,000. */
#define READING_NS_A_BYTE 50
#define FLOODED_BEHIND_NS (10 * MILLISECOND_NS)

/* A chase is cut once it has taken both the buffers and the time: a call can also be slow because
 * the machine is busy. */
#define MOST_BUFFERS 16
#define LONGEST_NS (40 * MILLISECOND_NS)

bool chase_allows_buffer(struct chase *chase, size_t bytes, int64_t now_ns)
{
    int64_t latest_ns = now_ns + FLOODED_BEHIND_NS + CHASE_EBB_NS;
    int64_t read_ns =
        (chase->read_ns > now_ns ? chase->read_ns : now_ns) + (int64_t)bytes * READING_NS_A_BYTE;
    chase->read_ns = read_ns < latest_ns ? read_ns : latest_ns;
    if (chase->began_ns && ++chase->buffers > MOST_BUFFERS && now_ns - chase->began_ns > LONGEST_NS)
        chase->is_cut = true;
    return !chase->is_cut;
}

bool chase_is_flooded(const struct chase *chase, int64_t now_ns)
{
    return chase->read_ns - now_ns > FLOODED_BEHIND_NS;
}

void chase_set_flush(struct chase *chase, int64_t began_ns)
{
    chase->began_ns = began_ns;
    chase->buffers = 0;
}
