/* bankwatch export: runs, kernels or single launches, printed a page at a time. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "command.h"
#include "export_rows.h"
#include "http_url.h"
#include "query.h"
#include "times.h"

#define MAX_TRIES 5

static const struct subject {
    const char *name, *route;
    const char *columns; /* before the numbers */
    bool (*add_numbers)(struct export_table *table);
} subjects[] = {
    {"runs", "runs",
     "id workload team user job cluster commit branch baseline time last_seen labels problems",
     export_add_figures},
    {"kernels", "kernels?sort=workload", "id workload gpu_model name last_seen",
     export_add_figures},
    {"launches", "launches",
     "team workload run kernel_id kernel time method host rank gpu_uuid gpu_model grid_x grid_y "
     "grid_z block_x block_y block_z shared_bytes",
     export_add_counters},
};

struct export
{
    struct query *query;
    const struct subject *subject;
    struct export_table table;
    char since[TIME_TEXT_BYTES], until[TIME_TEXT_BYTES];
    struct settings filters;
    size_t row_count;
};

/* An age such as 7d would move on from page to page. */
static void fix_time(struct export *export, enum setting setting, char time[TIME_TEXT_BYTES])
{
    int64_t time_ns;
    const char *given = export->filters.given[setting];
    if (given && strcmp(given, "now") != 0 && time_parse_moment(given, time_now_ns(), &time_ns) &&
        time_ns >= 0) {
        time_format(time_ns, time);
        export->filters.given[setting] = time;
    }
}

/* A daemon that is busy for a moment must not cost a long export. */
static cJSON *fetch_page(struct export *export, const char *cursor)
{
    struct query *query = export->query;
    query_start(query, export->subject->route);
    api_add_filters(&query->path, &export->filters);
    api_add_largest_limit(&query->path);
    http_url_add_parameter(&query->path, "cursor", cursor);
    for (int tries = 1;
         !api_get_text(query->client, &query->path, "{\"items\":[", &query->reply, &query->failure);
         tries++) {
        if (tries == MAX_TRIES || query->reply.http.status != 503)
            return NULL;
        nanosleep(&(struct timespec){.tv_sec = tries}, NULL);
    }
    cJSON *page = export_parse(&query->reply.http.body);
    if (!page)
        failure_set(&query->failure, "the daemon's reply is not JSON");
    return page;
}

/* Also ends quietly for a reader that has seen enough, such as head. */
static bool print_page(struct export *export, const cJSON *page, bool *goes_on)
{
    struct query *query = export->query;
    for (const cJSON *item = api_member(page, "items")->child; item; item = item->next) {
        export_append_row(&query->output, &export->table, item);
        export->row_count++;
    }
    int error = query->output.failed ? ENOMEM : buffer_write_fd(&query->output, STDOUT_FILENO);
    buffer_clear(&query->output);
    *goes_on = !error && export_text(api_member(page, "next"));
    return !error || error == EPIPE ||
           FAIL(&query->failure, "cannot write the output: %s", strerror(error));
}

static bool print_pages(struct export *export)
{
    cJSON *page = fetch_page(export, NULL);
    const char *past_quota = export_text(api_member(page, "launches_past_quota"));
    if (past_quota && strcmp(past_quota, "0") != 0)
        command_say("%s launches of these runs were past serve --run-quota, and are left out",
                    past_quota);
    export_append_header(&export->query->output, &export->table);
    bool goes_on = true, is_printed = false;
    while (page && (is_printed = print_page(export, page, &goes_on)) && goes_on) {
        cJSON *next = fetch_page(export, export_text(api_member(page, "next")));
        cJSON_Delete(page);
        page = next;
    }
    bool is_done = page && is_printed;
    cJSON_Delete(page);
    return is_done ||
           (export->row_count > 0 && FAIL(&export->query->failure, "the export is not whole: %s",
                                          export->query->failure.message));
}

static bool answer(struct query *query)
{
    const char *what = query->settings->operands[0];
    const char *format = settings_text(query->settings, SETTING_FORMAT);
    struct export export = {query, subjects, .table.is_csv = strcmp(format, "csv") == 0,
                            .filters = *query->settings};
    while (strcmp(what, export.subject->name) != 0)
        if (++export.subject == subjects + COUNT_OF(subjects))
            return FAIL(&query->failure, "WHAT must be runs, kernels or launches, not \"%.100s\"",
                        what);
    if (!export.table.is_csv && strcmp(format, "jsonl") != 0)
        return FAIL(&query->failure, "--format must be csv or jsonl, not \"%.100s\"", format);
    fix_time(&export, SETTING_SINCE, export.since);
    fix_time(&export, SETTING_UNTIL, export.until);
    bool is_done = export_add_columns(&export.table, export.subject->columns) &&
                           export.subject->add_numbers(&export.table)
                       ? print_pages(&export)
                       : FAIL(&query->failure, "out of memory");
    cJSON_Delete(export.table.columns);
    /* A job's variables may have narrowed it, unknown to the user. */
    if (is_done && (getenv("BANKWATCH_WORKLOAD") || getenv("BANKWATCH_RUN")))
        api_describe_filters(&query->details, query->settings);
    return is_done;
}

int export_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
