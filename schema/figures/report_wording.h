/* How a report's figures read, in a terminal and in Markdown alike. NAN is what was not measured,
 * and appends nothing. */
#ifndef BANKWATCH_REPORT_WORDING_H
#define BANKWATCH_REPORT_WORDING_H

#include <stdint.h>

#include "buffer.h"

/* Of one group in one period, under the API's names. */
struct report_figures {
    double gpu_seconds, lost_seconds, lost_share, measured_share, unmeasured_gpu_hours;
    double regressions, open_regressions;
};

enum report_column {
    REPORT_GPU_HOURS,
    REPORT_GPU_CHANGE,
    REPORT_HOURS_LOST,
    REPORT_LOST_CHANGE,
    REPORT_LOST_SHARE,
    REPORT_MEASURED,
    REPORT_MEASURED_BEFORE,
    REPORT_UNMEASURED,
    REPORT_REGRESSIONS,
    REPORT_REGRESSIONS_BEFORE,
    REPORT_OPEN,
    REPORT_COLUMN_COUNT
};
extern const char *const report_headings[REPORT_COLUMN_COUNT];

void report_append_cell(struct buffer *cell, enum report_column column,
                        const struct report_figures *now, const struct report_figures *before);

/* Two or three sentences, each on a line: the periods, and how to read the figures.
 * `history_since_ns` is the time of the first batch, or negative if there is none. */
void report_append_periods(struct buffer *text, int64_t previous_since_ns, int64_t since_ns,
                           int64_t until_ns, int64_t history_since_ns);

#endif
