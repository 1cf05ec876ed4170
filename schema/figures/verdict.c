#include "verdict.h"

#include <math.h>

/* Shares carry twelve digits; an error beyond those must not add or drop a whole step. */
#define ROUNDING_ERROR 1e-11

enum kernel_verdict verdict_of_kernel(const struct verdict_figures *figures)
{
    if (!(figures->measured_launches > 0))
        return KERNEL_NOT_MEASURED;
    double degree = fmax(figures->degree, figures->all_degree);
    bool is_real = isnan(degree) ? figures->conflicts / figures->measured_launches >
                                       VERDICT_NOISE_CONFLICTS_PER_LAUNCH
                                 : degree >= VERDICT_NOISE_DEGREE;
    return is_real ? KERNEL_CONFLICTS : KERNEL_CLEAN;
}

void verdict_append_at_most(struct buffer *text, double share)
{
    double percent = share * 100 * (1 - ROUNDING_ERROR);
    if (isnan(share))
        buffer_append_text(text, "-");
    else if (percent > 0 && percent <= 9.9)
        buffer_format(text, "%.1f%%", ceil(percent * 10) / 10);
    else
        buffer_format(text, "%.0f%%", ceil(percent));
}

void verdict_append_at_least(struct buffer *text, double share)
{
    if (isnan(share))
        buffer_append_text(text, "-");
    else
        buffer_format(text, "%.0f%%", floor(share * 100 * (1 + ROUNDING_ERROR)));
}

/* Launches may have counters and still no cost, for want of a grid or a clock. */
static bool covers_enough(const struct verdict_figures *figures)
{
    double costed_share = figures->lost_share > 0
                              ? figures->lost_seconds / figures->lost_share / figures->gpu_seconds
                              : 1;
    return figures->measured_share >= VERDICT_ENOUGH_MEASURED_SHARE &&
           costed_share >= VERDICT_ENOUGH_MEASURED_SHARE;
}

void verdict_append(struct buffer *text, const struct verdict_figures *figures)
{
    if (!(figures->measured_launches > 0)) {
        buffer_append_text(text, "nothing was measured, so there is no verdict");
        return;
    }
    if (isnan(figures->lost_share)) {
        buffer_append_text(text, "the cost of conflicts is unknown: it needs durations, grids, "
                                 "and the GPU's size and clock");
        return;
    }
    bool is_enough = covers_enough(figures);
    buffer_append_text(text, figures->lacks_traffic ? "the counted conflicts cost at most "
                                                    : "conflicts cost at most ");
    verdict_append_at_most(text, figures->lost_share);
    buffer_append_text(text, is_enough ? " of GPU time: " : " of the GPU time that was measured: ");
    if (figures->lost_share >= VERDICT_WORTH_FIXING_SHARE)
        buffer_append_text(text, "worth a look");
    else if (figures->lacks_traffic)
        buffer_append_text(text, "no verdict without the others");
    else
        buffer_append_text(text, is_enough ? "nothing worth fixing" : "too little for a verdict");
}

void verdict_append_coverage(struct buffer *text, const struct verdict_figures *figures)
{
    if (!(figures->launches > 0)) {
        buffer_append_text(text, "no launches were recorded");
        return;
    }
    buffer_format(text, "measured %.0f of %.0f recorded launch%s", figures->measured_launches,
                  figures->launches, figures->launches == 1 ? "" : "es");
    if (isnan(figures->measured_share))
        return;
    buffer_append_text(text, ", standing for ");
    verdict_append_at_least(text, figures->measured_share);
    buffer_append_text(text, " of GPU time");
}
