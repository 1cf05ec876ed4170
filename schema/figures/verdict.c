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

const char *const verdict_names[VERDICT_COUNT] = {"not_measured",        "cost_unknown",
                                                  "worth_a_look",        "traffic_uncounted",
                                                  "too_little_measured", "nothing_worth_fixing"};

static enum verdict decide(const struct verdict_figures *figures)
{
    return !(figures->measured_launches > 0)                   ? VERDICT_NOT_MEASURED
           : isnan(figures->lost_share)                        ? VERDICT_COST_UNKNOWN
           : figures->lost_share >= VERDICT_WORTH_FIXING_SHARE ? VERDICT_WORTH_A_LOOK
           : figures->lacks_traffic                            ? VERDICT_TRAFFIC_UNCOUNTED
           : covers_enough(figures)                            ? VERDICT_NOTHING_WORTH_FIXING
                                                               : VERDICT_TOO_LITTLE_MEASURED;
}

enum verdict verdict_of(const struct figures *figures, bool lacks_traffic)
{
    return decide(&(struct verdict_figures){.measured_launches = (double)figures->measured_launches,
                                            .lost_seconds = figures->seconds[ESTIMATE_LOST],
                                            .lost_share = figures_lost_share(figures),
                                            .gpu_seconds = figures->seconds[ESTIMATE_GPU],
                                            .measured_share = figures_measured_share(figures),
                                            .lacks_traffic = lacks_traffic});
}

void verdict_append(struct buffer *text, const struct verdict_figures *figures)
{
    static const char *const words[VERDICT_COUNT] = {
        "nothing was measured, so there is no verdict",
        "the cost of conflicts is unknown: it needs durations, grids, and the GPU's size and clock",
        "worth a look",
        "no verdict without the others",
        "too little for a verdict",
        "nothing worth fixing",
    };
    enum verdict verdict = decide(figures);
    if (verdict > VERDICT_COST_UNKNOWN) {
        buffer_append_text(text, figures->lacks_traffic ? "the counted conflicts cost at most "
                                                        : "conflicts cost at most ");
        verdict_append_at_most(text, figures->lost_share);
        buffer_append_text(text, covers_enough(figures) ? " of GPU time: "
                                                        : " of the GPU time that was measured: ");
    }
    buffer_append_text(text, words[verdict]);
}

static void append_launches(struct buffer *text, const struct verdict_figures *figures)
{
    if (!(figures->launches > 0)) {
        buffer_append_text(text, "no launches were recorded");
        return;
    }
    buffer_format(text, "measured %.0f of %.0f recorded launch%s", figures->measured_launches,
                  figures->launches, figures->launches == 1 ? "" : "es");
    if (isnan(figures->measured_share))
        return;
    buffer_append_text(text, figures->unmeasured_gpu_hours > 0 ? ", standing for about "
                                                               : ", standing for ");
    verdict_append_at_least(text, figures->measured_share);
    buffer_append_text(text, " of GPU time");
}

void verdict_append_coverage(struct buffer *text, const struct verdict_figures *figures)
{
    double hours = figures->unmeasured_gpu_hours;
    append_launches(text, figures);
    if (hours > 0 && figures->launches > 0)
        buffer_format(text, "\n%.0f GPU-hour%s, whole or begun, could not be measured", hours,
                      hours == 1 ? "" : "s");
}
