#include "schedule.h"

#include "buffer.h"
#include "hash.h"

/* About a minute in all. Long periods are reached by doubling from the last step. */
static const struct {
    unsigned until_window;
    int64_t gap_ns;
} youth[] = {
    {4, SECOND_NS / 2},
    {8, 2 * SECOND_NS},
    {12, 6 * SECOND_NS},
};

#define MOST_DOUBLINGS_FOR_FAILURES 4

static int64_t doubled(int64_t gap_ns, unsigned times, int64_t limit_ns)
{
    for (; times > 0 && gap_ns < limit_ns; times--)
        gap_ns *= 2;
    return gap_ns < limit_ns ? gap_ns : limit_ns;
}

int64_t schedule_gap_ns(const struct schedule *schedule)
{
    size_t step = 0;
    while (step + 1 < COUNT_OF(youth) && schedule->windows >= youth[step].until_window)
        step++;
    unsigned doublings = schedule->windows < youth[step].until_window
                             ? 0
                             : schedule->windows - youth[step].until_window + 1;
    int64_t gap_ns = doubled(youth[step].gap_ns, doublings, schedule->period_ns);
    while (gap_ns < schedule->period_ns && gap_ns <= schedule->idle_ns / 8)
        gap_ns = doubled(gap_ns, 1, schedule->period_ns);
    /* One failure is common where two jobs take turns, and says nothing about the next try. */
    return doubled(gap_ns, schedule->failures > 0 ? schedule->failures - 1 : 0,
                   gap_ns << MOST_DOUBLINGS_FOR_FAILURES);
}

int64_t schedule_next_ns(const char *run_id, int64_t gap_ns, int64_t now_ns)
{
    uint64_t run_hash = hash_text(HASH_START, run_id);
    for (int64_t cell = now_ns / gap_ns;; cell++) {
        /* Only the cell's first half, so that two windows are half a gap apart at least. */
        uint64_t offset_ns = hash_mix(run_hash ^ hash_mix((uint64_t)cell)) % (uint64_t)(gap_ns / 2);
        int64_t instant_ns = cell * gap_ns + (int64_t)offset_ns;
        if (instant_ns > now_ns)
            return instant_ns;
    }
}
