#include "sweep.h"

#include <math.h>

#include "times.h"

/* Windows overlap by this share at least, as steps differ a little. */
#define OVERLAP 0.05

/* A job's first minute would not see the end of a longer round. */
#define MOST_WINDOWS 8

/* The window waits with the counters held. */
#define LONGEST_STEP_NS (250 * MILLISECOND_NS)

/* A step may end in several waits, one right after another. */
#define WAITS_LOOKED_AT 8

int64_t sweep_step_ns(const int64_t *wait_ends_ns, size_t count, int64_t known_ns)
{
    int64_t longest_ns = 0;
    for (size_t i = count > WAITS_LOOKED_AT ? count - WAITS_LOOKED_AT : 0; i + 1 < count; i++)
        if (wait_ends_ns[i + 1] - wait_ends_ns[i] > longest_ns)
            longest_ns = wait_ends_ns[i + 1] - wait_ends_ns[i];
    return count > 1 ? longest_ns : known_ns;
}

static double take_phase(struct sweep_round *round, double windows, uint64_t random)
{
    if (round->left < 0.5 / windows)
        *round = (struct sweep_round){.phase = ldexp((double)random, -64), .left = 1};
    double phase = round->phase;
    round->phase += 1 / windows;
    round->left -= 1 / windows;
    return phase;
}

int64_t sweep_delay_ns(struct sweep *sweep, const struct sweep_moment *moment)
{
    int64_t step_ns = moment->step_ns;
    double windows =
        ceil((1 + OVERLAP) * (double)step_ns / (double)(WINDOW_SAMPLES * moment->interval_ns));
    if (windows < 2 || windows > MOST_WINDOWS || step_ns > LONGEST_STEP_NS)
        return 0;
    int fineness = interval_step_at_most((double)moment->interval_ns);
    double phase = take_phase(&sweep->rounds[fineness], windows, moment->random);
    return ((int64_t)(phase * (double)step_ns) + step_ns - moment->since_ns % step_ns) % step_ns;
}
