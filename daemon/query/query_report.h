/* Each group's figures and regressions in a period, beside those of the period before. */
#ifndef BANKWATCH_QUERY_REPORT_H
#define BANKWATCH_QUERY_REPORT_H

#include "group_sums.h"

struct report_period {
    struct figures figures;
    int64_t regressions;      /* that began in it, and were not withdrawn */
    int64_t open_regressions; /* of those */
};

struct report_row {
    const char *group;
    struct report_period now, before;
};

struct report {
    int64_t previous_since_ns, since_ns, until_ns; /* whole hours */
    int64_t history_since_ns;                      /* the scope's first batch, or NOT_MEASURED */
    struct report_row total;                       /* of all groups, on whatever page */

    struct report_row *rows; /* owned; costliest first */
    size_t count;
    struct map texts;
};

/* The list's filter must have both bounds. The caller frees the report. */
void query_report(struct view *view, struct group_by group_by, struct list *list,
                  struct report *report);
void report_free(struct report *report);

#endif
