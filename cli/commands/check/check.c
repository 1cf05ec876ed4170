/* bankwatch check: the verdict for CI, from the daemon or from saved files. */
#include "command.h"
#include "compare.h"
#include "outcome.h"
#include "query.h"
#include "saved_run.h"

static int append_outcome(struct buffer *output, const struct settings *settings,
                          struct buffer *json)
{
    enum outcome_format format = settings_is_on(settings, SETTING_MARKDOWN) ? OUTCOME_MARKDOWN
                                 : settings_is_on(settings, SETTING_JSON)   ? OUTCOME_JSON
                                                                            : OUTCOME_TEXT;
    int status = outcome_append(output, json, format);
    buffer_free(json);
    return status;
}

static bool ask_daemon(struct query *query)
{
    const char *const *given = query->settings->given;
    struct buffer json = {0};
    if (!compare_on_daemon(&json, query->settings, query->client, given[SETTING_CHECKED_RUN],
                           given[SETTING_CHECKED_WORKLOAD], given[SETTING_BASE], &query->failure))
        return false;
    query->status = append_outcome(&query->output, query->settings, &json);
    return true;
}

static int check_files(const struct settings *settings)
{
    struct comparison comparison = {0};
    struct buffer json = {0}, output = {0};
    struct failure failure;
    const char *base = settings->given[SETTING_BASE];
    bool is_read = saved_run_read(settings->given[SETTING_HEAD], &comparison.head, &failure) &&
                   (!base || compare_read_base(&comparison, base, &failure));
    if (is_read)
        compare_locally(&json, settings, &comparison);
    comparison_free(&comparison);
    if (!is_read)
        return command_fail(&failure);
    int status = append_outcome(&output, settings, &json);
    return command_print(&output, status);
}

int check_command(const struct settings *settings)
{
    const char *const *given = settings->given;
    if (given[SETTING_HEAD] && (given[SETTING_BASE] || given[SETTING_MAX_DEGREE]))
        return check_files(settings);
    if (!given[SETTING_HEAD] && given[SETTING_BASE] && compare_names_file(given[SETTING_BASE])) {
        command_say("a saved base needs a saved run: give --head FILE, or a run's id as --base");
        return STATUS_ERROR;
    }
    if (!given[SETTING_HEAD] && given[SETTING_CHECKED_RUN])
        return query_command(settings, ask_daemon);
    command_say("%s; see bankwatch check --help", given[SETTING_HEAD]
                                                      ? "--head needs --base FILE or --max-degree N"
                                                      : "give --run ID, or --head FILE");
    return STATUS_ERROR;
}
