#include "pace.h"

#include <math.h>

#define FEWEST_READINGS 16

static double slope_of(const struct pace_reading *readings, size_t count)
{
    double mean_ns = 0, spread = 0, rise = 0;
    for (size_t i = 0; i < count; i++)
        mean_ns += (double)(readings[i].time_ns - readings->time_ns) / (double)count;
    for (size_t i = 0; i < count; i++) {
        double from_mean_ns = (double)(readings[i].time_ns - readings->time_ns) - mean_ns;
        spread += from_mean_ns * from_mean_ns;
        rise += from_mean_ns * (double)(readings[i].calls - readings->calls);
    }
    return spread > 0 ? rise / spread : 0;
}

struct pace pace_of(const struct pace_reading *readings, size_t count)
{
    double slope = count < FEWEST_READINGS ? 0 : slope_of(readings, count);
    if (slope <= 0)
        return (struct pace){0};
    double early = slope_of(readings, count / 2), late = slope_of(readings + count / 2, count / 2);
    return (struct pace){slope, fabs(late - early) / 2 / slope,
                         readings[count - 1].time_ns - readings->time_ns};
}
