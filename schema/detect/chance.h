/* How much a mean over a few launches moves by chance, for a kernel whose own noise is not known
 * yet. Each is a standard deviation, as a share of the value. The figures behind them are from
 * recorded training and serving on an H200. */
#ifndef BANKWATCH_DETECT_CHANCE_H
#define BANKWATCH_DETECT_CHANCE_H

#include <stdbool.h>

/* Two runs may differ by this many of them. */
#define CHANCE_DEVIATIONS 4

double chance_of_degree(double degree, double launches, bool is_sampled);

/* With `knows_noise`, only what each launch's start and end add. */
double chance_of_duration(double duration_ns, double launches, bool knows_noise);

#endif
