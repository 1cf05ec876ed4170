#include "noise.h"

#include <math.h>

#include "hash.h"

static const struct {
    double scale, outlier_share, outlier_least, outlier_most;
} noises[NOISY_KINDS] = {
    [KIND_CONFLICTS] = {0.002, 0.002, 1.05, 1.3}, [KIND_DURATION] = {0.01, 0.01, 1.1, 2}};

double noise_uniform(uint64_t *seed)
{
    return ((double)(hash_mix(*seed += UINT64_C(0x9e3779b97f4a7c15)) >> 11) + 0.5) / 0x1p53;
}

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(noise_uniform(seed)));
    return radius * cos(2 * M_PI * noise_uniform(seed));
}

double noise_factor(uint64_t *seed, enum regression_kind kind)
{
    double squares = 0;
    for (int i = 0; i < 3; i++)
        squares += pow(normal(seed), 2);
    double factor = exp(noises[kind].scale * normal(seed) / sqrt(squares / 3));
    if (noise_uniform(seed) < noises[kind].outlier_share)
        factor *= noises[kind].outlier_least +
                  noise_uniform(seed) * (noises[kind].outlier_most - noises[kind].outlier_least);
    return factor;
}
