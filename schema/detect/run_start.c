/* Hours are strays if they are the lesser part of a run and lie far before the rest, and if nothing
 * was heard of the run until the rest had begun. */
#include "run_start.h"

#include "times.h"

#define LEAST_GAP_NS (20 * HOUR_NS)
#define LEAST_GAP_OF_FEW_NS (3 * HOUR_NS) /* for a third of the batches at most */
#define GAP_FACTOR 4                      /* times the longest gap among the rest */

size_t run_start_among(const struct run_hour *hours, size_t count, int64_t heard_ns)
{
    int64_t before = 0, after = 0, longest_ns = 0;
    for (size_t i = 0; i < count; i++)
        before += hours[i].batches;
    for (size_t i = count - 1; i > 0; i--) {
        int64_t gap_ns = hours[i].first_ns - hours[i - 1].first_ns;
        before -= hours[i].batches;
        after += hours[i].batches;
        if (gap_ns >= (2 * before <= after ? LEAST_GAP_OF_FEW_NS : LEAST_GAP_NS) &&
            gap_ns / GAP_FACTOR > longest_ns && after > 0 && before <= after &&
            heard_ns > hours[i].first_ns - HOUR_NS)
            return i;
        if (after > 0 && gap_ns > longest_ns)
            longest_ns = gap_ns;
    }
    return 0;
}
