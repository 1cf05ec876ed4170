/* The report, as JSON or Markdown. */
#include <string.h>

#include "call.h"
#include "json_writer.h"
#include "markdown_span.h"
#include "query_report.h"
#include "report_wording.h"
#include "times.h"

#define DEFAULT_PERIOD_NS (7 * DAY_NS)

static void write_period(struct buffer *json, const struct report_period *period)
{
    route_write_figures(json, &period->figures, false);
    json_count(json, "regressions", period->regressions);
    json_count(json, "open_regressions", period->open_regressions);
}

static void write_periods(struct buffer *json, const struct report_row *row)
{
    write_period(json, &row->now);
    json_open_object(json, "previous");
    write_period(json, &row->before);
    json_close_object(json);
}

static void write_json(struct call *call, const struct report *report, const char *group_by)
{
    struct buffer *json = call->json;
    route_open_items(call);
    for (const struct report_row *row = report->rows; row < report->rows + report->count; row++) {
        json_open_object(json, NULL);
        json_text(json, "group", row->group);
        write_periods(json, row);
        json_close_object(json);
    }
    route_close_items(call);
    json_open_object(json, "total");
    write_periods(json, &report->total);
    json_close_object(json);
    json_text(json, "group_by", group_by);
    json_time(json, "since", report->since_ns);
    json_time(json, "until", report->until_ns);
    json_time(json, "previous_since", report->previous_since_ns);
    route_write_time(json, "history_since", report->history_since_ns);
    json_close_object(json);
}

static struct report_figures figures_of(const struct report_period *period)
{
    const struct figures *figures = &period->figures;
    return (struct report_figures){figures->seconds[ESTIMATE_GPU],
                                   figures->seconds[ESTIMATE_LOST],
                                   figures_lost_share(figures),
                                   figures_measured_share(figures),
                                   (double)figures_unmeasured_hours(figures),
                                   (double)period->regressions,
                                   (double)period->open_regressions};
}

static void append_cells(struct buffer *text, const struct report_row *row)
{
    struct report_figures now = figures_of(&row->now), before = figures_of(&row->before);
    for (enum report_column column = 0; column < REPORT_COLUMN_COUNT; column++) {
        buffer_append_text(text, " | ");
        size_t length = text->length;
        report_append_cell(text, column, &now, &before);
        buffer_append_text(text, text->length == length ? "-" : "");
    }
    buffer_append_text(text, " |\n");
}

/* A report is passed on, and must then say what it leaves out. */
static void append_filters(struct buffer *text, const struct call *call)
{
    static const enum parameter others[] = {PARAMETER_SINCE,    PARAMETER_UNTIL,  PARAMETER_LIMIT,
                                            PARAMETER_GROUP_BY, PARAMETER_FORMAT, PARAMETER_CURSOR};
    const struct request *request = call->request;
    const char *lead = "Only ";
    char team[TEAM_NAME_BYTES];
    for (struct scope rest = call->scope;
         !call->parameters.team && rest.teams && scope_take(&rest, team); lead = ", ") {
        buffer_format(text, "%steam ", lead);
        markdown_append_span(text, team, false);
    }
    for (size_t i = 0; i < request->argument_count; i++) {
        bool is_filter = true;
        for (size_t other = 0; other < COUNT_OF(others); other++)
            is_filter &= strcmp(request->arguments[i].name, parameter_name(others[other])) != 0;
        if (!is_filter)
            continue;
        buffer_format(text, "%s%s ", lead, request->arguments[i].name);
        markdown_append_span(text, request->arguments[i].value, false);
        lead = ", ";
    }
    buffer_append_text(text, *lead == ',' ? ".\n" : "");
}

static void write_markdown(struct call *call, const struct report *report, const char *group_by)
{
    struct buffer *text = call->json;
    call->content_type = "text/markdown; charset=utf-8";
    buffer_append_text(text, "## GPU time by ");
    markdown_append_span(text, group_by, false);
    buffer_append_text(text, "\n\n");
    report_append_periods(text, report->previous_since_ns, report->since_ns, report->until_ns,
                          report->history_since_ns);
    append_filters(text, call);
    buffer_append_text(text, "\n| ");
    markdown_append_span(text, group_by, true);
    for (int column = 0; column < REPORT_COLUMN_COUNT; column++)
        buffer_format(text, " | %s", report_headings[column]);
    buffer_append_text(text, " |\n|---");
    for (int column = 0; column < REPORT_COLUMN_COUNT; column++)
        buffer_append_text(text, "|--:");
    buffer_append_text(text, "|\n");
    for (const struct report_row *row = report->rows; row < report->rows + report->count; row++) {
        buffer_append_text(text, row->group ? "| " : "| (none)");
        if (row->group)
            markdown_append_span(text, row->group, true);
        append_cells(text, row);
    }
    buffer_append_text(text, "| **All**");
    append_cells(text, &report->total);
    if (call->parameters.list.next.is_set)
        buffer_format(text,
                      "\nOnly the %zu costliest are listed. The last row counts the others too.\n",
                      report->count);
}

enum reply_status route_report(struct call *call)
{
    struct parameters *parameters = &call->parameters;
    struct filter *filter = &parameters->list.filter;
    if (!(parameters->given & TAKES(PARAMETER_GROUP_BY)))
        parameters->group_by.grouping = BY_TEAM;
    if (!(parameters->given & TAKES(PARAMETER_UNTIL)))
        filter->until_ns = call->request->now_ns;
    if (!(parameters->given & TAKES(PARAMETER_SINCE))) /* the hour that has begun is its last */
        filter->since_ns =
            filter->until_ns - DEFAULT_PERIOD_NS + (HOUR_NS - filter->until_ns % HOUR_NS) % HOUR_NS;
    if (filter->since_ns >= filter->until_ns) {
        failure_set(call->failure,
                    "parameter since must be before until, which is now unless it is given");
        return REPLY_BAD_REQUEST;
    }
    struct report report;
    struct buffer group_by = {0};
    query_report(call_view(call), parameters->group_by, &parameters->list, &report);
    buffer_format(&group_by, "%s%s", grouping_names[parameters->group_by.grouping],
                  parameters->group_by.label ? parameters->group_by.label : "");
    (parameters->wants_markdown ? write_markdown : write_json)(call, &report,
                                                               buffer_text(&group_by));
    call->json->failed |= group_by.failed;
    buffer_free(&group_by);
    report_free(&report);
    return REPLY_OK;
}
