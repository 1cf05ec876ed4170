#include "report_wording.h"

#include <math.h>

#include "times.h"
#include "verdict.h"

#define LEAST_HOURS 0.001

const char *const report_headings[REPORT_COLUMN_COUNT] = {
    [REPORT_GPU_HOURS] = "GPU hours",
    [REPORT_GPU_CHANGE] = "Change",
    [REPORT_HOURS_LOST] = "Hours lost",
    [REPORT_LOST_CHANGE] = "Change",
    [REPORT_LOST_SHARE] = "Share",
    [REPORT_MEASURED] = "Measured",
    [REPORT_MEASURED_BEFORE] = "Before",
    [REPORT_UNMEASURED] = "Unmeasured",
    [REPORT_REGRESSIONS] = "Regressions",
    [REPORT_REGRESSIONS_BEFORE] = "Before",
    [REPORT_OPEN] = "Open",
};

/* An upper bound is rounded up. */
static void append_hours(struct buffer *cell, double seconds, bool is_bound)
{
    double hours = seconds / 3600;
    int decimals = hours >= 100 || hours == 0 ? 0 : hours >= 10 ? 1 : hours >= 1 ? 2 : 3;
    double scale = pow(10, decimals);
    if (hours > 0 && hours < LEAST_HOURS)
        buffer_format(cell, "<%g", LEAST_HOURS);
    else if (!isnan(hours))
        buffer_format(cell, "%.*f", decimals,
                      is_bound ? ceil(hours * scale * (1 - 1e-11)) / scale : hours);
}

static void append_change(struct buffer *cell, double now, double before)
{
    double percent = round(100 * (now / before - 1));
    if (percent == 0 || (now == 0 && before == 0))
        buffer_append_text(cell, "0%");
    else if (percent >= 900 && isfinite(percent))
        buffer_format(cell, "x%.0f", now / before);
    else if (isfinite(percent))
        buffer_format(cell, "%+.0f%%", percent);
    else if (now > 0 && before == 0)
        buffer_append_text(cell, "from 0");
}

/* Where nothing was measured, no regression could have been found. */
static void append_regressions(struct buffer *cell, const struct report_figures *figures,
                               double count)
{
    if (figures->regressions > 0 || figures->measured_share > 0)
        buffer_format(cell, "%.0f", count);
}

void report_append_cell(struct buffer *cell, enum report_column column,
                        const struct report_figures *now, const struct report_figures *before)
{
    const struct report_figures *shown =
        column == REPORT_MEASURED_BEFORE || column == REPORT_REGRESSIONS_BEFORE ? before : now;
    switch (column) {
    case REPORT_GPU_HOURS:
        append_hours(cell, now->gpu_seconds, false);
        break;
    case REPORT_GPU_CHANGE:
        append_change(cell, now->gpu_seconds, before->gpu_seconds);
        break;
    case REPORT_HOURS_LOST:
        append_hours(cell, now->lost_seconds, true);
        break;
    case REPORT_LOST_CHANGE:
        append_change(cell, now->lost_seconds, before->lost_seconds);
        break;
    case REPORT_LOST_SHARE:
        if (!isnan(now->lost_share))
            verdict_append_at_most(cell, now->lost_share);
        break;
    case REPORT_MEASURED:
    case REPORT_MEASURED_BEFORE:
        if (!isnan(shown->measured_share))
            verdict_append_at_least(cell, shown->measured_share);
        break;
    case REPORT_UNMEASURED:
        if (now->unmeasured_gpu_hours > 0)
            buffer_format(cell, "%.0f h", now->unmeasured_gpu_hours);
        break;
    default:
        append_regressions(cell, shown,
                           column == REPORT_OPEN ? now->open_regressions : shown->regressions);
    }
}

static void append_time(struct buffer *text, const char *lead, int64_t time_ns)
{
    char time[TIME_TEXT_BYTES];
    time_format(time_ns, time);
    buffer_format(text, "%s%.10s %.5s", lead, time, time + 11);
}

void report_append_periods(struct buffer *text, int64_t previous_since_ns, int64_t since_ns,
                           int64_t until_ns, int64_t history_since_ns)
{
    append_time(text, "From ", since_ns);
    append_time(text, " to ", until_ns);
    append_time(text, " UTC, against the period from ", previous_since_ns);
    buffer_append_text(text, ".\nHours lost are the most that bank conflicts can have cost in what "
                             "was measured.\n");
    if (history_since_ns >= previous_since_ns + HOUR_NS) {
        append_time(text, "The history begins on ", history_since_ns);
        buffer_append_text(text, history_since_ns < since_ns
                                     ? ", so the period before is not whole.\n"
                                     : ", so the period before is empty.\n");
    }
}
