#include "sweep.h"

#include <math.h>

#include "times.h"

/* Windows overlap by about this share, as steps differ a little. By a fixed one, they could
 * return to the same few places for ever. */
#define OVERLAP 0.05

/* A job's first minute would not see the end of a step that takes more. */
#define MOST_WINDOWS 8

/* The window waits with the counters held. */
#define LONGEST_STEP_NS (250 * MILLISECOND_NS)

/* A step may end in several waits, one right after another. */
#define WAITS_LOOKED_AT 8

/* A visit lengthens some of the steps that it sees, by up to this share. */
#define DISTURBANCE 0.2

int64_t sweep_step_ns(const int64_t *wait_ends_ns, size_t count, int64_t known_ns)
{
    if (count < 2)
        return known_ns;
    int64_t steps_ns[WAITS_LOOKED_AT] = {known_ns}, longest_ns = 0;
    size_t step_count = count < WAITS_LOOKED_AT ? count : WAITS_LOOKED_AT;
    for (size_t i = 1; i < step_count; i++) {
        steps_ns[i] = wait_ends_ns[count - i] - wait_ends_ns[count - i - 1];
        if (steps_ns[i] > longest_ns)
            longest_ns = steps_ns[i];
    }
    int64_t step_ns = longest_ns, least_ns = (int64_t)((double)longest_ns / (1 + DISTURBANCE));
    for (size_t i = 0; i < step_count; i++)
        if (steps_ns[i] > least_ns && steps_ns[i] < step_ns)
            step_ns = steps_ns[i];
    return step_ns;
}

int64_t sweep_delay_ns(struct sweep *sweep, const struct sweep_moment *moment)
{
    int64_t step_ns = moment->step_ns, window_ns = WINDOW_SAMPLES * moment->interval_ns;
    if (step_ns <= window_ns || step_ns > MOST_WINDOWS * window_ns || step_ns > LONGEST_STEP_NS)
        return 0;
    double chance = ldexp((double)moment->random, -64);
    double advance_ns = (double)window_ns / (1 + OVERLAP * (0.5 + chance));
    double *next = &sweep->next_phases[interval_step_at_most((double)moment->interval_ns)];
    double phase = *next > 0 ? fmod(*next, 1) : chance;
    *next = phase + advance_ns / (double)step_ns;
    return ((int64_t)(phase * (double)step_ns) + step_ns - moment->since_ns % step_ns) % step_ns;
}
